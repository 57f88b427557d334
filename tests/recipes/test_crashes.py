from recipes.kills import kill_and_compare


def test_a_few_kills_lose_nothing(corpora, tmp_path):
    assert kill_and_compare(["task4"], corpora, tmp_path, kills=5, seed=1).total() == 5
