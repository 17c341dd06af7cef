"""The bundled models' classes, and how the publishers' labels map to them. It is committed before any training."""

from typing import NamedTuple

URBAN = {
    "air_conditioner": ["Air conditioning", "Mechanical fan"],
    "car_horn": ["Vehicle horn, car horn, honking", "Toot", "Air horn, truck horn"],
    "children_playing": ["Children playing", "Children shouting", "Child speech, kid speaking"],
    "dog_bark": ["Dog", "Bark", "Bow-wow", "Yip"],
    "drilling": ["Drill", "Power tool", "Dental drill, dentist's drill"],
    "engine_idling": ["Idling", "Engine", "Medium engine (mid frequency)", "Heavy engine (low frequency)"],
    "gun_shot": ["Gunshot, gunfire", "Machine gun", "Fusillade", "Cap gun", "Explosion"],
    "jackhammer": ["Jackhammer"],
    "siren": [
        "Siren",
        "Police car (siren)",
        "Ambulance (siren)",
        "Fire engine, fire truck (siren)",
        "Civil defense siren",
    ],
    "street_music": ["Music"],
}
"""UrbanSound8K's ten, with the AudioSet classes that stand for them in a peer."""


class Everyday(NamedTuple):
    audioset: list[str]
    labelled: str
    """A pattern for the `SET:label` of clips that hold the sound throughout."""
    possible: str = ""
    """The same for clips that may hold it. In those, the teacher says when it sounds."""
    sure_score: float = 0.3
    """The teacher's score at which it counts as fully present."""


_OUTDOORS = (
    r"sonyc|taipei|berlin|tampere|drones|ambience|urbansound|ambient_mixer:(transport|market|playground|beach|wind|rain)"
    r"|moodist:(places|urban|nature|animals|transport|rain)"
    r"|esc50:(airplane|helicopter|train|wind|rain|thunder|church|siren|car_horn|engine|chainsaw|fireworks|dog|cow|sheep"
    r"|hen|frog|crickets|crow|chirping)"
)
_ROOMS = r"moodist:places|taipei|ambient_mixer:(market|kitchen|bathroom)"
_KITCHEN = r"kitchen20:(dishwasher|clean-dishes|boiling|stove-burner)|ambient_mixer:kitchen"
_WATER = (
    r"washroom|ambient_mixer:(bathroom|beach)|audioset:.*Water|moodist:(nature/(river|water|drop|waves)|things/b[ou])"
    r"|ambience:.*(stream|water|river|boat)|esc50:(toilet_flush|washing_machine|pouring_water|water_drops)"
)
_VOICES = r"ambient_mixer:(voice|market|playground)|audioset|moodist:(places|urban/crowd)"
_RAIN = r"ambient_mixer:rain|moodist:rain|ambience:.*(rain|storm|thunder|drizzle)|esc50:(rain|thunder)"

EVERYDAY = {
    "aircraft": Everyday(
        ["Aircraft", "Aircraft engine", "Jet engine", "Helicopter", "Fixed-wing aircraft, airplane"],
        r"esc50:(airplane|helicopter)|drones:helicopter",
        r"drones|sonyc|moodist:transport/airplane|ambient_mixer:transport/.*(plane|heli|jet|air)",
    ),
    "baby_cry": Everyday(
        ["Baby cry, infant cry"],
        r"esc50:crying_baby|donateacry",
        r"audioset:.*(Baby|Crying)|ambient_mixer:voice/.*(baby|toddler|child)",
    ),
    "bird": Everyday(
        ["Bird", "Bird vocalization, bird call, bird song", "Chirp, tweet", "Crow"],
        r"esc50:(chirping_birds|crow)$|moodist:animals/(birds|crows|seagulls)|ambience:.*_birds|taipei:.*birds",
        rf"{_OUTDOORS}|esc50:rooster",
        0.4,
    ),
    "blender": Everyday(["Blender"], r"kitchen20:(blender|juicer)", r"ambient_mixer:kitchen/.*(blend|mix|grind)"),
    "breathing": Everyday(
        ["Breathing", "Gasp", "Pant"], r"esc50:breathing", r"ambient_mixer:voice|esc50:(snoring|cough)|snoring"
    ),
    "cat": Everyday(["Cat", "Meow", "Caterwaul"], r"esc50:cat$|meow", r"moodist:animals/cat"),
    "chainsaw": Everyday(["Chainsaw"], r"esc50:chainsaw", r"sonyc:.*powered_saw"),
    "church_bells": Everyday(
        ["Church bell", "Change ringing (campanology)"],
        r"esc50:church_bells",
        r"moodist:(places/(church|temple)|things/(singing|wind-ch))|taipei:.*bell",
    ),
    "clapping": Everyday(["Clapping", "Applause"], r"esc50:clapping", _VOICES),
    "clock_tick": Everyday(["Tick", "Tick-tock"], r"esc50:clock_tick|moodist:things/clock"),
    "cough": Everyday(["Cough"], r"esc50:coughing", rf"{_VOICES}|esc50:sneezing"),
    "cow": Everyday(["Cattle, bovinae", "Moo"], r"esc50:cow", r"moodist:animals/cows"),
    "crickets": Everyday(
        ["Cricket"],
        r"esc50:crickets|moodist:animals/crickets",
        r"moodist:(places/night|nature/jungle|animals)|ambience:.*(night|forest|outdoor)|esc50:(frog|insects)",
    ),
    "dishes": Everyday(
        ["Dishes, pots, and pans", "Cutlery, silverware"],
        r"kitchen20:(plates|cutlery|clean-dishes)",
        rf"{_ROOMS}|kitchen20:(dishwasher|drawer|cupboard|eat|frying)|washroom:utensil|audioset:.*Glass",
    ),
    "door_creak": Everyday(["Creak", "Squeak"], r"esc50:door_wood_creaks", r"kitchen20:(cupboard|drawer)"),
    "fire_crackle": Everyday(
        ["Fire", "Crackle"], r"esc50:crackling_fire|ambient_mixer:fire|moodist:nature/campfire|ambience:.*fireplace"
    ),
    "fireworks": Everyday(
        ["Fireworks", "Firecracker"], r"esc50:fireworks|moodist:urban/fireworks|berlin:.*feuerwerk", r"audioset:.*Artil"
    ),
    "footsteps": Everyday(
        ["Walk, footsteps", "Run"],
        r"esc50:footsteps|moodist:nature/walk|ambience:.*footsteps",
        rf"{_ROOMS}|berlin|sonyc|audioset",
    ),
    "frog": Everyday(["Frog", "Croak"], r"esc50:frog|moodist:animals/frog", r"moodist:(nature/jungle|places/night)"),
    "frying": Everyday(
        ["Frying (food)", "Sizzle"], r"kitchen20:frying|ambient_mixer:kitchen/.*fry", rf"{_KITCHEN}|taipei:bbq"
    ),
    "glass_break": Everyday(["Shatter", "Breaking"], r"esc50:glass_breaking", r"audioset:.*Glass", 0.2),
    "hand_saw": Everyday(["Sawing"], r"esc50:hand_saw"),
    "hen": Everyday(["Chicken, rooster", "Cluck"], r"esc50:hen", r"esc50:rooster"),
    "knock": Everyday(["Knock"], r"esc50:door_wood_knock", r"sonyc:.*non_machinery_impact"),
    "laughter": Everyday(
        ["Laughter", "Giggle", "Belly laugh", "Chuckle, chortle", "Snicker"],
        r"esc50:laughing",
        rf"{_VOICES}|taipei|berlin|sonyc:.*voice|urbansound:children",
    ),
    "microwave": Everyday(["Microwave oven"], r"kitchen20:microwave", r"ambient_mixer:kitchen/.*microwave"),
    "music": Everyday(["Music"], r"music", rf"{_OUTDOORS}|{_VOICES}|washroom|moodist:things", 0.6),
    "rain": Everyday(
        ["Rain", "Raindrop", "Rain on surface"],
        r"esc50:rain|ambient_mixer:rain/.*rain|moodist:rain/.*rain|ambience:.*[_-]rain($|-)",
        rf"{_RAIN}|ambient_mixer:(wind|transport/.*(wet|rain))",
    ),
    "running_water": Everyday(
        ["Water tap, faucet", "Sink (filling or washing)", "Bathtub (filling or washing)", "Stream"],
        r"kitchen20:water-flowing|washroom:(tap|handwashing)|ambience:.*(stream|river)",
        rf"{_WATER}|{_KITCHEN}|ambient_mixer:rain",
    ),
    "sheep": Everyday(["Sheep", "Bleat"], r"esc50:sheep", r"moodist:animals/(sheep|cows)"),
    "smoke_alarm": Everyday(
        ["Smoke detector, smoke alarm", "Fire alarm"],
        r"generated:smoke_alarm|audioset:.*Smoke detector",
        r"audioset:.*Fire alarm",
        0.2,
    ),
    "snore": Everyday(["Snoring"], r"esc50:snoring|snoring", r"ambient_mixer:voice/.*(snor|sleep)"),
    "speech": Everyday(
        ["Speech"], r"speech", rf"{_OUTDOORS}|{_VOICES}|{_ROOMS}|washroom|donateacry|moodist:things/tuning", 0.7
    ),
    "thunder": Everyday(["Thunder", "Thunderstorm"], r"esc50:thunderstorm", rf"{_RAIN}|ambient_mixer:wind/.*storm"),
    "toilet_flush": Everyday(["Toilet flush"], r"esc50:toilet_flush", r"ambient_mixer:bathroom"),
    "traffic": Everyday(
        ["Car", "Car passing by", "Traffic noise, roadway noise", "Motor vehicle (road)", "Bus", "Truck"],
        r"tampere:(car|bus)$|moodist:urban/(road|highway|traffic|busy)|ambient_mixer:transport/.*traffic",
        r"sonyc|taipei|berlin|tampere|urbansound|ambient_mixer:(transport|market)|moodist:(urban|places)"
        r"|ambience:.*(city|bikes)|esc50:(engine|siren|car_horn)|audioset:.*(Car|Vehicle)",
    ),
    "train": Everyday(
        ["Train", "Rail transport", "Railroad car, train wagon", "Subway, metro, underground"],
        r"esc50:train|tampere:tram|ambient_mixer:transport/.*(train.*pass|freight)",
        r"taipei|sonyc|moodist:.*(train|subway)|ambience:.*train"
        r"|ambient_mixer:transport/.*(train|loco|subway|underground|rail|streetcar|tram|metro)",
    ),
    "typing": Everyday(
        ["Typing", "Computer keyboard", "Typewriter"],
        r"esc50:keyboard_typing|moodist:things/(keyboard|typewriter)",
        r"moodist:places/(office|library)|esc50:mouse_click",
    ),
    "vacuum_cleaner": Everyday(["Vacuum cleaner"], r"esc50:vacuum_cleaner", r"ambient_mixer:bathroom/.*dryer"),
    "water_drops": Everyday(["Drip"], r"esc50:water_drops", rf"{_WATER}|{_RAIN}|{_KITCHEN}"),
    "wind": Everyday(
        ["Wind", "Rustling leaves", "Wind noise (microphone)"],
        r"esc50:wind|ambient_mixer:wind/.*wind|moodist:nature/.*wind|ambience:.*_wind",
        _OUTDOORS,
        0.5,
    ),
}

URBAN_LABELLED = {
    "car_horn": r"esc50:car_horn",
    "dog_bark": r"esc50:dog",
    "gun_shot": r"gunshots|audioset:(?!.*(Artillery|Music|Speech)).*Gunshot",
    "siren": r"esc50:siren|moodist:urban/ambulance",
}
URBAN_POSSIBLE = {
    "engine_idling": r"esc50:engine",
    "gun_shot": r"esc50:fireworks",
    "street_music": r"music",
}
"""Besides those in the `possible` column of places.tsv."""
