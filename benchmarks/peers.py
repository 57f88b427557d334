"""Times dcasekit beside its peers on one core, and prints the ratios. Run it on an idle machine.

. ./path.sh && python benchmarks/peers.py [features] [models] [tuning] [commands]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # before numpy and torch start their threads

import numpy as np
import soundfile

from dcasekit.data.ark import writing_ark
from dcasekit.data.datadir import DataDir
from dcasekit.data.labels import Event
from dcasekit.features.settings import FeatureSettings
from dcasekit.report.text import markdown_table
from dcasekit.system import load_system

EGS = Path(__file__).resolve().parent.parent / "egs"
RANDOM = np.random.default_rng(0)

# The work, our milliseconds, the peer, and its milliseconds.
Row = tuple[str, float, str, float]


def milliseconds(work: Callable[[], object], items: int = 1, repeats: int = 3) -> float:
    """The best of some runs, for each item."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * min(times) / items


def call(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def features(folder: Path) -> Iterator[Row]:
    formats = {
        "dcase2018_task1": (10, 48000, 2, "PCM_24"),
        "dcase2018_task4": (10, 44100, 2, "PCM_16"),
        "dcase2020_task6": (22, 44100, 1, "PCM_16"),
    }
    for recipe, (seconds, rate, channels, subtype) in formats.items():
        audio = folder / f"{recipe}.wav"
        soundfile.write(audio, RANDOM.normal(0, 0.1, (seconds * rate, channels)), rate, subtype)
        yield _features_row(EGS / recipe / "conf/fbank.yaml", audio, folder)


def _features_row(config: Path, audio: Path, folder: Path, clips: int = 500) -> Row:
    """Our whole command, start-up included, against librosa's loop once it is warm."""
    import librosa

    settings = FeatureSettings.read(config)

    def ours() -> None:
        with tempfile.TemporaryDirectory(dir=folder) as data:
            DataDir({"wav.scp": {str(n): str(audio) for n in range(clips)}}).write(Path(data))
            call("dcasekit", "fbank", "--config", config, data, data)

    def peer() -> None:
        with writing_ark(folder / "peer.ark") as writer:
            for number in range(clips // 10):
                mel = librosa.feature.melspectrogram(
                    y=librosa.load(audio, sr=settings.sample_rate)[0],
                    sr=settings.sample_rate,
                    n_fft=settings.n_fft,
                    hop_length=settings.hop_length,
                    window=settings.window,
                    center=settings.center,
                    power=settings.power,
                    n_mels=settings.n_mels,
                )
                writer.add(str(number), np.log(mel + settings.floor).T)

    work = f"Audio to ark, Task {audio.stem[-1]}, a clip"
    return work, milliseconds(ours, clips, 2), "librosa", milliseconds(peer, clips // 10)


def models(folder: Path) -> Iterator[Row]:
    """The report's Task 4 network. The peer goes first, since our trainer retunes malloc."""
    import torch

    from dcasekit.training.devices import joined_world
    from dcasekit.training.inference import Runner
    from dcasekit.training.model import Member
    from dcasekit.training.plan import plan_training
    from dcasekit.training.trainer import build_trainer

    system = load_system(EGS / "dcase2018_task4/conf/baseline.yaml")
    clips = system.train.batch_size
    inputs, labels = torch.randn(clips, 240, 64), torch.rand(clips, 10).round()
    plain = Member(system, 10).network
    # Contiguous weights alone would not do: our network hands its convolutions channels-last input.
    plain.convolutions.forward = lambda x: torch.nn.Sequential.forward(
        plain.convolutions, x[:, None]
    )
    plain.to(memory_format=torch.contiguous_format)
    optimiser = torch.optim.Adam(plain.parameters())

    def plain_step() -> None:
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(plain(inputs)[0], labels).backward()
        optimiser.step()

    peer_training = milliseconds(plain_step, clips, 2)
    with torch.inference_mode():
        peer_inference = milliseconds(lambda: plain.eval()(inputs), clips, 2)

    with writing_ark(folder / "feats.ark") as writer:
        entries = {
            str(n): f"{folder}/feats.ark:{writer.add(str(n), x.numpy())}"
            for n, x in enumerate(inputs)
        }
    DataDir({"feats.scp": entries, "text": {key: key[-1] for key in entries}}).write(
        folder / "data"
    )
    with joined_world(False, folder) as world:
        trainer = build_trainer(plan_training(system, [folder / "data"], None, None), world, 1e9)
        training = milliseconds(lambda: trainer.step(list(entries), 0), clips)
        runner = Runner(trainer.learner, [trainer.member.eval()], world.device)
        inference = milliseconds(lambda: list(runner.run(trainer.store)), clips, 2)
    yield "Training the Task 4 CRNN, a clip", training, "plain float32 PyTorch", peer_training
    yield "Detecting with it, a clip", inference, "plain float32 PyTorch", peer_inference


def tuning(folder: Path, clips: int = 880) -> Iterator[Row]:
    """Ours goes from frame scores to the F1 of ten classes; sed_eval is handed the events."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from sed_eval.sound_event import EventBasedMetrics

    from dcasekit.data.labels import format_events
    from dcasekit.events.decoding import decode
    from dcasekit.events.tuning import FINE, Tuner
    from dcasekit.training.card import Card, Facts

    labels = tuple("abcdefghij")
    card = Card(load_system(EGS / "dcase2018_task4/conf/small.yaml"), Facts(240, labels))
    outputs, events = {}, dict[str, list[Event]]()
    for key in map(str, range(clips)):
        outputs[key] = RANDOM.uniform(0, 0.004, (240, 20)).astype(np.float32)
        for label, first in zip(
            RANDOM.integers(10, size=4), RANDOM.integers(200, size=4), strict=True
        ):
            outputs[key][first : first + 40, label] = RANDOM.uniform(0.2, 1, 40)
            outputs[key][:, 10 + label] = RANDOM.uniform(0.4, 1)
            events.setdefault(key, []).append(Event(first / 24, (first + 40) / 24, labels[label]))
    tables = {"feats.scp": dict.fromkeys(outputs, ""), "utt2dur": dict.fromkeys(outputs, "10")}
    tuner = Tuner(
        card, DataDir({**tables, "events": {k: format_events(e) for k, e in events.items()}})
    )
    settings = len(FINE.thresholds) * len(FINE.median_seconds) * len(FINE.clip_thresholds)
    found = {key: decode(card, output, 10) for key, output in outputs.items()}

    def peer() -> None:
        metrics = EventBasedMetrics(list(labels), t_collar=0.2, percentage_of_length=0.2)
        for key in outputs:
            sides = events[key], found[key]
            metrics.evaluate(
                *([{"onset": a, "offset": b, "event_label": c} for a, b, c in s] for s in sides)
            )

    ours = milliseconds(lambda: tuner.best_rules(outputs.items(), FINE), settings, 1)
    yield f"Tuning on {clips} clips, a setting", ours, "sed_eval", milliseconds(peer)


def commands(folder: Path) -> Iterator[Row]:
    call("dcasekit", "synthesise", folder, "task4")
    recipe = EGS / "dcase2018_task4/run.sh", "--system", "small", "--work-dir", folder / "work"
    rerun = *recipe, "--corpus", folder / "dcase2018_task4", "--set", "train.epochs=1"
    call(*rerun)
    yield "dcasekit --help", milliseconds(lambda: call("dcasekit", "--help")), "", 0
    yield "run.sh --help", milliseconds(lambda: call(*recipe, "--help")), "", 0
    yield (
        "run.py with an empty job",
        milliseconds(lambda: call("run.py", folder / "log", "true")),
        "",
        0,
    )
    yield "Task 4's run.sh with nothing to do", milliseconds(lambda: call(*rerun)), "", 0


def main() -> None:
    groups = {group.__name__: group for group in (features, tuning, commands, models)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(groups)} (default: all)")
    wanted, rows = parser.parse_args().groups or list(groups), []
    for name in sorted(wanted, key=lambda name: name == "models"):
        if name not in groups:
            sys.exit(f"there is no group {name!r}")
        with tempfile.TemporaryDirectory() as folder:
            for work, ours, peer, theirs in groups[name](Path(folder)):
                versus = [f"{theirs:.1f}", f"{theirs / ours:.1f}×"] if peer else ["", ""]
                rows.append([work, peer, f"{ours:.1f}", *versus])
    print(markdown_table(["Work", "Peer", "Ours, ms", "Peer, ms", "Ratio"], rows, left=2))


if __name__ == "__main__":
    main()
