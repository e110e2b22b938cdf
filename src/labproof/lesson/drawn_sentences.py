"""A sentence of each student's own, for the labs whose model reads text."""

from labproof.proof.identity import Identity

# Stored proofs depend on these lists, and on their order.
_WHO = ("pilot", "baker", "nurse", "farmer", "poet", "sailor", "judge", "tailor", "miner", "actor")
_DID = ("painted", "counted", "carried", "found", "sold", "repaired", "borrowed", "hid", "weighed")
_WHAT = ("lamps", "maps", "clocks", "boats", "drums", "keys", "kites", "ropes", "bells", "chairs")
_WHERE = ("river", "market", "station", "harbour", "library", "bridge", "forest", "museum")


def drawn_sentence(who: Identity) -> str:
    """Return a short English sentence that is drawn from the student's id."""
    # Stored proofs depend on these seeds too, though other labs than minilm use them.
    person = who.draw("minilm who", _WHO)
    action = who.draw("minilm did", _DID)
    count = who.draw("minilm count", range(2, 100))
    things = who.draw("minilm what", _WHAT)
    place = who.draw("minilm where", _WHERE)
    # The parts that vary come first, so that a short sequence length keeps them.
    return f"The {person} {action} {count} {things} near the {place}."
