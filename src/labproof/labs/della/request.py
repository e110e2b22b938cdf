"""What the homework's job must ask Della for, which is drawn from the student's id."""

from dataclasses import dataclass

from labproof.proof.identity import Identity

# Students' answers depend on these, and on their order.
_NODES = ("a MIG slice", "a whole A100 with 80 GB", "a whole A100 with 40 GB")
_MINUTES = range(65, 240, 10)


@dataclass(frozen=True)
class NodeRequest:
    node: str
    minutes: int


def drawn_request(who: Identity) -> NodeRequest:
    """Return the kind of node and the time that this student's script must ask for."""
    return NodeRequest(
        node=who.draw("della node", _NODES), minutes=who.draw("della minutes", _MINUTES)
    )
