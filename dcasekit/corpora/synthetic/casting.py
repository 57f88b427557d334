"""Which of ESC-50's categories play each scene, event and caption in the stand-ins."""

SCENES = {
    "airport": "airplane footsteps coughing clapping laughing",
    "bus": "engine door_wood_creaks sneezing car_horn crying_baby",
    "metro": "train washing_machine breathing snoring clock_alarm",
    "metro_station": "train footsteps vacuum_cleaner door_wood_knock water_drops",
    "park": "chirping_birds crow insects crickets dog",
    "public_square": "church_bells pouring_water wind laughing fireworks",
    "shopping_mall": "keyboard_typing can_opening mouse_click crying_baby drinking_sipping",
    "street_pedestrian": "footsteps hand_saw dog rain glass_breaking",
    "street_traffic": "car_horn siren engine helicopter chainsaw",
    "tram": "train clock_tick church_bells wind door_wood_creaks",
}
DEVICES = {"b": (300, 3400), "c": (900, 7000)}  # pass band in Hz

EVENTS = {
    "Alarm_bell_ringing": "clock_alarm",
    "Blender": "chainsaw",
    "Cat": "cat",
    "Dishes": "glass_breaking",
    "Dog": "dog",
    "Electric_shaver_toothbrush": "brushing_teeth",
    "Frying": "rain",
    "Running_water": "pouring_water",
    "Speech": "laughing",
    "Vacuum_cleaner": "vacuum_cleaner",
}
BACKGROUNDS = "wind washing_machine crickets clock_tick sea_waves engine keyboard_typing"

# The words by which a caption speaks of a category.
MENTIONS = {
    "airplane": r"(air)?planes?|jets?|aircraft",
    "breathing": r"breath\w*",
    "car_horn": r"horns?|honk\w*",
    "cat": r"cats?|meow\w*",
    "chainsaw": r"chainsaws?|drill\w*|motorcycles?",
    "chirping_birds": r"birds?",
    "church_bells": r"bells?|chim\w+",
    "clapping": r"clap\w*|applau\w+",
    "clock_alarm": r"alarms?|beep\w*",
    "clock_tick": r"clocks?|tick\w*",
    "crackling_fire": r"fire|crackl\w+|crinkl\w+",
    "crickets": r"crickets?",
    "crow": r"crows?|caw\w*",
    "dog": r"dogs?|bark\w*",
    "door_wood_creaks": r"doors?|creak\w*",
    "door_wood_knock": r"knock\w*|hammer\w*",
    "engine": r"engines?|motors?|cars?|traffic|vehicles?|trucks?",
    "fireworks": r"fireworks?",
    "footsteps": r"footsteps?|walk\w*",
    "frog": r"frogs?|croak\w*",
    "glass_breaking": r"glass\w*|dishes",
    "hand_saw": r"saw\w*",
    "helicopter": r"helicopters?",
    "insects": r"insects?|bees?|buzz\w*",
    "keyboard_typing": r"typ(ing|es|ewriter)|keyboard",
    "laughing": r"laugh\w*|talk\w*|crowd|people",
    "pouring_water": r"faucet|sink|stream|flow\w*",
    "rain": r"rain\w*",
    "sea_waves": r"waves?|ocean",
    "siren": r"sirens?",
    "thunderstorm": r"thunder\w*",
    "train": r"trains?|subway",
    "washing_machine": r"machine\w*",
    "water_drops": r"drip\w*",
    "wind": r"winds?",
}
