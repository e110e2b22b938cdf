"""A sentence of each student's own, for the labs whose model reads text."""

from labproof.proof.identity import Identity

# Stored proofs depend on these lists, and on their order.
_WHO = ("pilot", "baker", "nurse", "farmer", "poet", "sailor", "judge", "tailor", "miner", "actor")
_DID = ("painted", "counted", "carried", "found", "sold", "repaired", "borrowed", "hid", "weighed")
_WHAT = ("lamps", "maps", "clocks", "boats", "drums", "keys", "kites", "ropes", "bells", "chairs")
_WHERE = ("river", "market", "station", "harbour", "library", "bridge", "forest", "museum")


def drawn_sentence(who: Identity) -> str:
    # The parts that vary come first, so that a short sequence length keeps them.
    return (
        f"The {who.draw('minilm who', _WHO)} {who.draw('minilm did', _DID)} "
        f"{who.draw('minilm count', range(2, 100))} {who.draw('minilm what', _WHAT)} "
        f"near the {who.draw('minilm where', _WHERE)}."
    )
