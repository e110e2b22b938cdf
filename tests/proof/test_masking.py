import pytest

from labproof.proof.masking import mask, mask_code
from support import groq_logs as logs
from support.proofs import setup_proof


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("Last login from 192.0.2.17.", "192.0.2"),
        ("from 2001:db8:85a3::8a2e:370 port 22", "db8"),
        ("git config user.email a.b+c@example.org", "example"),
        ("Write to ada@cs.uni.ac.uk.", "ada"),
        ("ADA@EXAMPLE.ORG", "ADA"),
        ("ssh ada@groq-login-01.cluster.local:~/run", "ada"),
        ("<ада@пример.рф>", "ада"),
        ("export HF_TOKEN=hf_" + "a1" * 17, "a1a1"),
        ("http://localhost:8888/lab?token=" + "0f" * 24, "0f0f"),
        ("git clone https://me:hunter22@example.org/x", "hunter22"),
        ("ssh-ed25519 AAAA" + "Cx" * 30 + " me@laptop", "CxCx"),
        (
            "-----BEGIN OPENSSH PRIVATE KEY-----\n"
            + "Zq" * 35
            + "\nZq==\n-----END OPENSSH PRIVATE KEY-----",
            "Zq",
        ),
    ],
)
def test_a_secret_is_masked(line, secret):
    assert secret in line
    assert secret not in mask(line)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(logs.run(2003.81), id="log"),
        pytest.param(setup_proof("ada"), id="proof"),
        pytest.param("x[::2] at 12:30:45; pad_token = tokenizer.eos_token", id="code"),
    ],
)
def test_masking_leaves_other_text_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "product",
    [
        "a@b.T",
        "q@k.mT",
        "x@self.wq",
        "x@layer.weight",
        "q@k.transpose(0, 1)",
        "x@net.w1",
        "a@b.T@c",
    ],
)
def test_a_product_of_matrices_is_no_address(product):
    line_of_a_traceback = f"----> 2 return {product}"
    assert mask(line_of_a_traceback) == line_of_a_traceback


def test_in_python_only_strings_and_comments_hold_addresses():
    source = 'é = 1\ny = é@net.head  # by ada@example.org\nto = "bo@example.org"'
    expected = 'é = 1\ny = é@net.head  # by (e-mail hidden)\nto = "(e-mail hidden)"'
    assert mask_code(source) == expected


def test_a_log_in_a_code_cell_is_masked():
    assert mask_code("$ ssh ada@example.org") == "$ ssh (e-mail hidden)"
