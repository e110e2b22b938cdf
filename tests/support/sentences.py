"""Seeded sentences of many lengths and scripts, and one-word edits of them."""

import random

WORDS = [
    "the",
    "a",
    "my",
    "every",
    "some",
    "old",
    "quiet",
    "bright",
    "heavy",
    "small",
    "green",
    "broken",
    "early",
    "dog",
    "river",
    "engine",
    "teacher",
    "city",
    "window",
    "garden",
    "compiler",
    "memory",
    "chip",
    "kitchen",
    "storm",
    "letter",
    "market",
    "runs",
    "builds",
    "opens",
    "reads",
    "loses",
    "carries",
    "measures",
    "follows",
    "paints",
    "under",
    "beside",
    "after",
    "without",
    "through",
    "and",
    "because",
    "while",
    "slowly",
    "never",
    "today",
    "twice",
    "7",
    "42",
    "1999",
    "GPU",
    "Della",
    "it's",
    "well-known",
]
OTHER_SCRIPTS = (
    "Die Straße führt über die alte Brücke",
    "Кошка спит на тёплом окне",
    "猫 在 窗台 上 睡觉",
    "ねこ が まど で ねて いる",
    "القطة تنام على النافذة",
    "बिल्ली खिड़की पर सो रही है",
    "Nguyễn đọc sách ở thư viện",
    "Η γάτα κοιμάται στο παράθυρο",
    "고양이가 창가에서 잔다",
)


def sentence(rng: random.Random) -> str:
    """Return English words in any order or, now and then, a sentence in another script."""
    if rng.random() < 0.15:
        return f"{rng.choice(OTHER_SCRIPTS)} {rng.choice(WORDS)}"
    return " ".join(rng.choices(WORDS, k=rng.randint(2, 22))).capitalize() + "."


def change_one_word(text: str, rng: random.Random) -> str:
    """Return the text with one word swapped for a different one."""
    words = text.split()
    place = rng.randrange(len(words))
    old = words[place].lower().rstrip(".")
    words[place] = rng.choice([word for word in WORDS if word.lower() != old])
    return " ".join(words)
