"""Hiding what a pasted terminal history should not pass on."""

import ast
import io
import re
import shlex
import sys
import tokenize

_SSH_KEYS = (
    # A private key, perhaps quoted or cut off.
    r"-----BEGIN [A-Z ]{0,30}KEY-----(?:[\s#>]*+[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:[\s#>A-Za-z0-9+/=]{0,20}-----END [A-Z ]{0,30}KEY-----)?",
    # A public key, perhaps wrapped.
    r"\b(?:ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-[\w-]{1,20}) ?AAAA[\w+/=]++(?:\n[\w+/=]{20,}+)*+",
    # One line from the middle of a private key. Its mix of letters tells it from a hash.
    r"(?m:^(?=.*[a-z])(?=.*[G-Z])[A-Za-z0-9+/]{64,70}$)",
    # A fingerprint.
    r"\bSHA256:[\w+/]{20,}+",
)
_TOKENS = (
    # One with the prefix of a well-known service.
    r"\b(?:hf_|gh[pousr]_|github_pat_|gsk_|sk-|glpat-|xox[abp]-|AKIA|AIza|eyJ)[\w.-]{16,}+",
    # A value that is assigned to a telling name. It must hold a digit, which code rarely does.
    r"(?i:(?<=token)|(?<=password)|(?<=passwd)|(?<=secret)|(?<=api.key))[\"']? ?[=:] ?[\"']?"
    r"(?=[^\s\"']{0,99}\d)[^\s\"'()\[\]]{8,}+",
    # An HTTP header's.
    r"(?<=Bearer )[\w.+/=-]{16,}+",
    # A user and password in a URL.
    r"(?<=://)[^\s/:@]{1,100}+:[^\s/@]{1,200}+(?=@)",
)
# Python's product of matrices, as in a@b.T, has nearly the shape of an address.
_E_MAIL = (
    r"(?<![\w.+-])[\w.+-]++@(?!(?:self|np|jnp|torch)\.)(?:[\w-]++\.(?=\w))++"
    r"(?!(?:mT|mH|weight|data|grad|values|real|imag)\b)"
    r"(?:xn--[\w-]++|[^\W\d_]{2,}+)(?![\w(\[])"
)
_IP_ADDRESSES = (
    # IPv4.
    r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)",
    # IPv6, written in full.
    r"(?<![\w:\[])(?:[0-9a-fA-F]{1,4}:){5,7}[0-9a-fA-F]{1,4}\b",
    # IPv6, shortened by two colons.
    r"(?<![\w:])[23f][0-9a-f]{3}(?::[0-9a-f]{1,4}){0,5}::[0-9a-f:]{1,30}",
)
_PATTERN_BY_LABEL = {
    "ssh key": re.compile("|".join(_SSH_KEYS)),
    "token": re.compile("|".join(_TOKENS)),
    "e-mail": re.compile(_E_MAIL),
    "address": re.compile("|".join(_IP_ADDRESSES)),
}


def mask(text: str) -> str:
    """Return the text with a label in place of each key, token, e-mail address and IP address."""
    # The command that adds a missing package must stay runnable, and a path to Python such as
    # /home/ada@uni.edu/bin/python looks like an e-mail address.
    install_command = shlex.join([sys.executable, "-m", "pip", "install"])
    return install_command.join(_mask_all(part) for part in text.split(install_command))


def mask_code(source: str) -> str:
    """Mask a cell's source. In Python, an @ outside strings and comments is no address."""
    try:
        ast.parse(source)
        tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    except (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError):
        return mask(source)  # such as a log that was pasted into a code cell

    line_starts = [0, *(line_end.end() for line_end in re.finditer("\n", source))]
    pieces = []
    start = 0
    for token in tokens:
        if token.exact_type == tokenize.AT:
            line, column = token.start
            operator = line_starts[line - 1] + column
            pieces.append(source[start:operator])
            start = operator + 1
    pieces.append(source[start:])
    return "@".join(mask(piece) for piece in pieces)


def _mask_all(text: str) -> str:
    for label, pattern in _PATTERN_BY_LABEL.items():
        text = pattern.sub(f"({label} hidden)", text)
    return text
