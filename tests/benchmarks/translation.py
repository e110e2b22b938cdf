"""Lab `della`'s batches beside a loop over single sentences, and what bf16 does to its proofs."""

import time

import sacrebleu
import transformers

from labproof.labs.della import LAB, find_language, prompting_for, proof_parts, scoring
from labproof.labs.della.corpus import read_corpus
from labproof.lesson.pretrained import load
from labproof.proof.identity import Identity
from support.proofs import verdict_on


def run():
    languages = (find_language("en"), find_language("de"))
    lines = read_corpus("", *languages)
    model, tokenizer = load(LAB.model, "AutoModelForSeq2SeqLM"), load(LAB.model, "AutoTokenizer")
    prompting = prompting_for(model.config, tokenizer, *languages)

    def translate(sentences):
        batch = tokenizer(prompting.prompts(sentences), **prompting.tokenizer_options)
        longest = 3 * batch["input_ids"].shape[1] + 16
        output = model.generate(**batch, **prompting.generate_options, max_new_tokens=longest)
        return map(prompting.text_of, prompting.answers(output, batch))

    list(translate(["Warm up."]))
    todo, seconds = sorted((line.source for line in lines), key=len), {}
    print("| batch | seconds | times as fast | chrF |\n|---|---|---|---|")
    for size in (1, 32):
        start = time.perf_counter()
        done = dict(
            zip(
                todo,
                (t for at in range(0, len(todo), size) for t in translate(todo[at : at + size])),
                strict=True,
            )
        )
        seconds[size] = time.perf_counter() - start
        chrf = sacrebleu.corpus_chrf(
            [done[line.source] for line in lines], [[line.reference for line in lines]]
        )
        print(
            f"| {size} | {seconds[size]:.1f} | {seconds[1] / seconds[size]:.1f} | {chrf.score:.2f} |"
        )

    rough = transformers.AutoModelForSeq2SeqLM.from_pretrained(LAB.model.fetch(), dtype="bfloat16")
    verdicts, regrets = [], []
    for number, line in enumerate(lines[:24]):
        who = Identity(f"s{number}")
        inputs, outputs = proof_parts(rough, prompting, who, line.source, *languages)
        verdicts.append(
            verdict_on(
                LAB.prove(who, inputs, outputs, backend="bf16", measured={}), "della", who.student
            )
        )
        for name, text in (("own", line.source), ("drawn", LAB.draw(who))):
            tokens = [int(word) for word in inputs[f"{name}_tokens"].split()]
            regrets.append(
                scoring.regret(scoring.logits_for(model, prompting, text, tokens), tokens)
            )
    print(f"\nbf16: {sum(v.accepted for v in verdicts)} of {len(verdicts)} verified")
    print(
        f"worst: {max(v.found for v in verdicts)}, and a token {max(regrets):.2f} nats below the best"
    )
