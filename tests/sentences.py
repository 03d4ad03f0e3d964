"""Parallel sentences for tests. All are model-written."""

import random

ENGLISH = [
    "The bakery on the corner opens at six in the morning.",
    "Our train was delayed because of a storm near the coast.",
    "She keeps her grandfather's letters in a wooden box.",
    "Could you water the tomatoes while we are away?",
    "The children built a small bridge across the stream.",
    "Nobody expected the meeting to last until midnight.",
]
GERMAN = [
    "Die Bäckerei an der Ecke öffnet um sechs Uhr morgens.",
    "Unser Zug hatte wegen eines Sturms an der Küste Verspätung.",
    "Sie bewahrt die Briefe ihres Großvaters in einer Holzkiste auf.",
    "Könntest du die Tomaten gießen, während wir weg sind?",
    "Die Kinder bauten eine kleine Brücke über den Bach.",
    "Niemand hatte erwartet, dass die Sitzung bis Mitternacht dauert.",
]
FRENCH = [
    "La boulangerie du coin ouvre à six heures du matin.",
    "Notre train a été retardé à cause d'une tempête près de la côte.",
    "Elle garde les lettres de son grand-père dans une boîte en bois.",
    "Pourrais-tu arroser les tomates pendant notre absence ?",
    "Les enfants ont construit un petit pont sur le ruisseau.",
    "Personne ne pensait que la réunion durerait jusqu'à minuit.",
]
OTHER_GERMAN = [
    "Der Bäcker an der Ecke macht morgens um sechs auf.",
    "Wegen eines Unwetters nahe der Küste verspätete sich unser Zug.",
    "Die Briefe ihres Opas hebt sie in einem Kasten aus Holz auf.",
    "Kannst du die Tomaten wässern, solange wir verreist sind?",
    "Die Kinder haben einen kleinen Steg über den Bach gebaut.",
    "Keiner rechnete damit, dass das Treffen bis Mitternacht geht.",
]
OUTPUT = [
    "Die Bäckerei an der Ecke macht morgens um sechs auf.",
    "Unser Zug verspätete sich wegen eines Sturms nahe der Küste.",
    "Sie hebt die Briefe ihres Großvaters in einem Kasten auf.",
    "Kannst du die Tomaten gießen, während wir verreist sind?",
    "Die Kinder haben eine kleine Brücke über den Bach gebaut.",
    "Niemand rechnete damit, dass die Sitzung so lange dauert.",
]
PAIRS = list(zip(ENGLISH, GERMAN, strict=True))


def paragraphs(count, seed=0):
    """Return English and German lines of one to five sentences each, so that they differ in length."""
    draw = random.Random(seed)
    chosen = [draw.choices(PAIRS, k=draw.randint(1, 5)) for _ in range(count)]
    return [[" ".join(pair[side] for pair in pairs) for pairs in chosen] for side in (0, 1)]


def without_line(lines, number):
    """Lose a line, counted from 1, and make up for it at the end."""
    return [*lines[: number - 1], *lines[number:], ""]


def as_lines(lines):
    return "".join(f"{line}\n" for line in lines)
