"""Hiding what a pasted terminal history should not pass on."""

import re

_PRIVATE = {
    "ssh key": r"-----BEGIN [A-Z ]{0,30}KEY-----(?:[\s#>]*+[A-Za-z0-9+/=]{16,}+)*+"
    r"(?:[\s#>A-Za-z0-9+/=]{0,20}-----END [A-Z ]{0,30}KEY-----)?"
    r"|\b(?:ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-[\w-]{1,20}) ?AAAA[\w+/=]++(?:\n[\w+/=]{20,}+)*+"
    r"|(?m:^(?=.*[a-z])(?=.*[G-Z])[A-Za-z0-9+/]{64,70}$)|\bSHA256:[\w+/]{20,}+",
    "token": r"\b(?:hf_|gh[pousr]_|github_pat_|gsk_|sk-|glpat-|xox[abp]-|AKIA|AIza|eyJ)[\w.-]{16,}+"
    r"|(?i:(?<=token)|(?<=password)|(?<=passwd)|(?<=secret)|(?<=api.key))[\"']? ?[=:] ?[\"']?"
    r"(?=[^\s\"']{0,99}\d)[^\s\"'()\[\]]{8,}+"
    r"|(?<=Bearer )[\w.+/=-]{16,}+|(?<=://)[^\s/:@]{1,100}+:[^\s/@]{1,200}+(?=@)",
    "e-mail": r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++",
    "address": r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)"
    r"|(?<![\w:\[])(?:[0-9a-fA-F]{1,4}:){5,7}[0-9a-fA-F]{1,4}\b"
    r"|(?<![\w:])[23f][0-9a-f]{3}(?::[0-9a-f]{1,4}){0,5}::[0-9a-f:]{1,30}",
}
_PATTERNS = {label: re.compile(pattern) for label, pattern in _PRIVATE.items()}


def mask(text: str) -> str:
    for label, pattern in _PATTERNS.items():
        text = pattern.sub(f"({label} hidden)", text)
    return text
