"""Lab `della`'s batches beside a loop over single sentences, and what bf16 does to its proofs."""

import time

import sacrebleu
import transformers

from labproof.labs.della import LAB, find_language, prompting_for, proof_parts, scoring
from labproof.labs.della.corpus import read_corpus
from labproof.lesson.pretrained import load
from labproof.proof.identity import Identity
from support.proofs import verdict_on

LANGUAGES = (find_language("en"), find_language("de"))
PROOFS_IN_BF16 = 24


def run():
    lines = read_corpus("", *LANGUAGES)
    model = load(LAB.model, "AutoModelForSeq2SeqLM")
    prompting = prompting_for(model.config, load(LAB.model, "AutoTokenizer"), *LANGUAGES)
    compare_batch_sizes(model, prompting, lines)
    judge_proofs_in_bf16(model, prompting, lines[:PROOFS_IN_BF16])


def translate(model, prompting, sentences):
    """Translate one batch, as the lab's notebook does."""
    batch = prompting.tokenizer(prompting.prompts(sentences), **prompting.tokenizer_options)
    longest = 3 * batch["input_ids"].shape[1] + 16
    output = model.generate(**batch, **prompting.generate_options, max_new_tokens=longest)
    return [prompting.text_of(tokens) for tokens in prompting.answers(output, batch)]


def translate_in_batches(model, prompting, sentences, size):
    translations = {}
    for start in range(0, len(sentences), size):
        batch = sentences[start : start + size]
        translations.update(zip(batch, translate(model, prompting, batch), strict=True))
    return translations


def compare_batch_sizes(model, prompting, lines):
    translate(model, prompting, ["Warm up."])
    sentences = sorted((line.source for line in lines), key=len)
    references = [line.reference for line in lines]
    seconds = {}
    print("| batch | seconds | times as fast | chrF |\n|---|---|---|---|")
    for size in (1, 32):
        start = time.perf_counter()
        translations = translate_in_batches(model, prompting, sentences, size)
        seconds[size] = time.perf_counter() - start
        hypotheses = [translations[line.source] for line in lines]
        chrf = sacrebleu.corpus_chrf(hypotheses, [references]).score
        print(f"| {size} | {seconds[size]:.1f} | {seconds[1] / seconds[size]:.1f} | {chrf:.2f} |")


def judge_proofs_in_bf16(model, prompting, lines):
    in_bf16 = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        LAB.model.fetch(), dtype="bfloat16"
    )
    verdicts = []
    regrets = []
    for number, line in enumerate(lines):
        who = Identity(f"s{number}")
        inputs, outputs = proof_parts(in_bf16, prompting, who, line.source, *LANGUAGES)
        proof = LAB.prove(who, inputs, outputs, backend="bf16", measured={})
        verdicts.append(verdict_on(proof, "della", who.student))
        for name, sentence in {"own": line.source, "drawn": LAB.draw(who)}.items():
            tokens = [int(word) for word in inputs[f"{name}_tokens"].split()]
            logits = scoring.logits_for(model, prompting, sentence, tokens)
            regrets.append(scoring.regret(logits, tokens))

    verified = [verdict for verdict in verdicts if verdict.accepted]
    worst = max(verdict.found for verdict in verdicts)
    print(f"\nbf16: {len(verified)} of {len(verdicts)} verified")
    print(f"worst: {worst}, and a token {max(regrets):.2f} nats below the best")
