"""Independent answers to a homework of six functions, drawn from a grammar.

In a form, `<<a||b||c>>` is a choice, and `$name` is a variable. Earlier forms, choices and names
are the more popular, so that a class shares idioms and often whole functions, as a real one does.
"""

import re
import textwrap
from dataclasses import dataclass

_CHOICE = re.compile(r"<<((?:(?!<<).)*?)>>", re.DOTALL)
_NAMES = {
    "out": ["result", "out", "res", "output", "answer"],
    "item": ["x", "v", "value", "item", "el"],
    "i": ["i", "idx", "index", "pos"],
    "j": ["j", "jj", "col", "q"],
    "k": ["k", "kk", "t", "inner"],
    "total": ["total", "s", "acc", "running"],
    "n": ["n", "size", "length", "count"],
    "top": ["m", "largest", "peak", "max_val"],
    "part": ["tmp", "part", "current", "cur"],
    "table": ["counts", "freq", "d", "seen"],
    "word": ["word", "w", "token", "tok"],
    "lo": ["start", "lo", "left", "begin"],
    "hi": ["end", "hi", "right", "stop"],
    "helper": ["helper", "aux", "compute", "inner_step"],
}


@dataclass(frozen=True)
class Task:
    head: str
    forms: tuple[str, ...]

    @property
    def name(self):
        return self.head.removeprefix("def ").partition("(")[0]


SOFTMAX = Task(
    "def softmax(scores, temperature):",
    (
        """
        <<||if temperature <= 0:\n            raise ValueError(<<"temperature must be positive"||"bad temperature"||temperature>>)||assert temperature > 0>>
        $part = <<np.array(scores) / temperature||np.asarray(scores, dtype=float) / temperature||np.array(scores, dtype=np.float64) / temperature||np.divide(scores, temperature)>>
        <<$part = $part - <<np.max($part)||$part.max()||max($part)>>||$part -= <<$part.max()||np.max($part)>>||$top = <<np.max($part)||$part.max()>>\n        $part = $part - $top>>
        <<$out = np.exp($part)||$out = np.e ** $part>>
        <<return <<$out / np.sum($out)||$out / $out.sum()||list($out / $out.sum())||($out / sum($out)).tolist()>>||$total = <<np.sum($out)||$out.sum()>>\n        return $out / $total>>
        """,
        """
        $top = <<max(scores)||sorted(scores)[-1]||float(max(scores))>>
        $part = [<<math.exp||np.exp>>(<<($item - $top) / temperature||$item / temperature - $top / temperature>>) for $item in scores]
        <<$total = <<sum($part)||math.fsum($part)>>\n        return [$item / $total for $item in $part]||return [$item / sum($part) for $item in $part]>>
        """,
        """
        $top = max(scores)
        $out = <<[]||list()>>
        $total = <<0||0.0>>
        for $item in scores:
            $part = <<math.exp||np.exp>>(($item - $top) / temperature)
            $out.append($part)
            <<$total += $part||$total = $total + $part>>
        <<for $i in range(len($out)):\n            <<$out[$i] /= $total||$out[$i] = $out[$i] / $total>>\n        return $out||return [$item / $total for $item in $out]||return np.array($out) / $total>>
        """,
    ),
)
MOVING_AVERAGE = Task(
    "def moving_average(values, window):",
    (
        """
        <<||if <<window > len(values)||len(values) < window||not values>>:\n            return []>>
        $out = <<[]||list()>>
        for $i in <<range(len(values) - window + 1)||range(0, len(values) - window + 1)||range(len(values) + 1 - window)||range(len(values) - (window - 1))>>:
            <<$part = values[$i:$i + window]\n            $out.append(<<sum($part) / window||np.mean($part)||sum($part) / len($part)>>)||$out.append(<<sum(values[$i:$i + window]) / window||np.mean(values[$i:$i + window])>>)||$total = <<0||0.0>>\n            for $j in range($i, $i + window):\n                $total += values[$j]\n            $out.append($total / window)>>
        return <<$out||np.array($out)>>
        """,
        """
        <<$n = len(values) - window + 1\n        return [sum(values[$i:$i + window]) / window for $i in range($n)]||return [<<sum(values[$i - window:$i]) / window||np.mean(values[$i - window:$i])>> for $i in range(window, len(values) + 1)]>>
        """,
        """
        $total = sum(values[<<:window||0:window>>])
        <<$out = [$total / window]||$out = []\n        $out.append($total / window)>>
        for $i in range(window, len(values)):
            <<$total += values[$i] - values[$i - window]||$total += values[$i]\n            $total -= values[$i - window]||$total = $total - values[$i - window] + values[$i]>>
            <<$out.append($total / window)||$out += [$total / window]>>
        return $out
        """,
        """
        <<$part = np.ones(window) / window\n        return <<np.convolve(values, $part, mode="valid")||list(np.convolve(values, $part, "valid"))>>||$total = np.cumsum(<<[0] + list(values)||np.insert(values, 0, 0)>>)\n        return ($total[window:] - $total[:-window]) / window>>
        """,
    ),
)
TOP_WORDS = Task(
    "def top_words(text, how_many):",
    (
        """
        $table = <<{}||dict()>>
        for $word in <<text.lower().split()||text.split()||re.findall(r"\\w+", text.lower())||text.strip().lower().split(" ")>>:
            <<$word = $word.strip(<<".,!?"||string.punctuation||".,;:!?">>).lower()||>>
            <<if $word in $table:\n                <<$table[$word] += 1||$table[$word] = $table[$word] + 1>>\n            else:\n                $table[$word] = 1||$table[$word] = $table.get($word, 0) + 1||if $word not in $table:\n                $table[$word] = 0\n            $table[$word] += 1>>
        <<$part = sorted($table.items(), <<key=lambda $item: $item[1], reverse=True||key=lambda $item: (-$item[1], $item[0])||key=lambda $item: -$item[1]>>)\n        return <<[$word for $word, _ in $part[:how_many]]||[$item[0] for $item in $part[:how_many]]||[$item[0] for $item in $part][:how_many]>>||$part = sorted($table, <<key=$table.get, reverse=True||key=lambda $word: -$table[$word]>>)\n        return $part[<<:how_many||0:how_many>>]>>
        """,
        """
        $part = <<text.lower().split()||re.findall(<<r"[a-z]+"||r"\\w+">>, text.lower())||[$word.lower() for $word in text.split()]>>
        $table = <<Counter||collections.Counter>>($part)
        <<return [<<$word for $word, _||$item[0] for $item>> in $table.most_common(how_many)]||$out = []\n        for $word, $n in $table.most_common(how_many):\n            $out.append($word)\n        return $out>>
        """,
        """
        $part = text.lower().split()
        $table = {$word: $part.count($word) for $word in <<set($part)||$part>>}
        $out = []
        <<while $table and len($out) < how_many||for _ in range(min(how_many, len($table)))>>:
            $top = max($table, key=<<$table.get||lambda $word: $table[$word]>>)
            $out.append($top)
            <<del $table[$top]||$table.pop($top)>>
        return $out
        """,
    ),
)
MERGE_SPANS = Task(
    "def merge_spans(spans):",
    (
        """
        <<if <<not spans||len(spans) == 0||spans == []>>:\n            return []||if <<len(spans) < 2||len(spans) <= 1>>:\n            return <<spans||list(spans)>>||>>
        $part = <<sorted(spans)||sorted(spans, key=lambda $item: $item[0])||list(sorted(spans))>>
        $out = [<<$part[0]||tuple($part[0])>>]
        for $lo, $hi in <<$part[1:]||$part>>:
            if <<$lo <= $out[-1][1]||$out[-1][1] >= $lo||$lo <= $out[len($out) - 1][1]>>:
                <<$out[-1] = ($out[-1][0], max(<<$out[-1][1], $hi||$hi, $out[-1][1]>>))||$item = $out.pop()\n                $out.append(($item[0], max($item[1], $hi)))||if $hi > $out[-1][1]:\n                    $out[-1] = ($out[-1][0], $hi)>>
            else:
                $out.append(($lo, $hi))
        return $out
        """,
        """
        $out = <<[]||list()>>
        for $item in <<sorted(spans)||sorted(spans, key=lambda $part: $part[0])>>:
            if <<not $out||len($out) == 0>> or <<$out[-1][1] < $item[0]||$item[0] > $out[-1][1]>>:
                $out.append(<<list($item)||[$item[0], $item[1]]>>)
            <<else:\n                $out[-1][1] = max(<<$out[-1][1], $item[1]||$item[1], $out[-1][1]>>)||elif $item[1] > $out[-1][1]:\n                $out[-1][1] = $item[1]>>
        return <<[tuple($item) for $item in $out]||list(map(tuple, $out))||$out>>
        """,
        """
        <<spans = sorted(spans)||spans.sort()>>
        $out = []
        $i = 0
        while $i < len(spans):
            <<$lo, $hi = spans[$i]||$lo = spans[$i][0]\n            $hi = spans[$i][1]>>
            while $i < len(spans) and <<spans[$i][0] <= $hi||$hi >= spans[$i][0]>>:
                <<$hi = max($hi, spans[$i][1])||if spans[$i][1] > $hi:\n                    $hi = spans[$i][1]>>
                <<$i += 1||$i = $i + 1>>
            $out.append(($lo, $hi))
        return $out
        """,
    ),
)
MULTIPLY = Task(
    "def multiply(a, b):",
    (
        """
        <<||assert len(a[0]) == len(b)||if len(a[0]) != len(b):\n            raise ValueError(<<"shapes do not match"||"Incompatible dimensions"||"cannot multiply">>)>>
        <<$n = len(a)\n        $hi = len(b[0])||$n, $hi = len(a), len(b[0])||$hi = len(b[0])\n        $n = len(a)>>
        $out = <<[[0] * $hi for _ in range($n)]||[[0 for _ in range($hi)] for _ in range($n)]||np.zeros(($n, $hi))||[[0.0] * $hi for $i in range($n)]>>
        for $i in range($n):
            for $j in range($hi):
                <<for $k in range(<<len(b)||len(a[0])||len(a[$i])>>):\n                    $out[$i][$j] += a[$i][$k] * b[$k][$j]||$out[$i][$j] = sum(a[$i][$k] * b[$k][$j] for $k in range(<<len(b)||len(a[0])>>))>>
        return $out
        """,
        """
        $out = []
        for $i in range(len(a)):
            $part = []
            for $j in range(<<len(b[0])||0, len(b[0])>>):
                $total = <<0||0.0>>
                for $k in range(<<len(b)||len(a[0])||len(a[$i])>>):
                    <<$total += a[$i][$k] * b[$k][$j]||$total = $total + a[$i][$k] * b[$k][$j]||$total += b[$k][$j] * a[$i][$k]>>
                $part.append($total)
            $out.append($part)
        return $out
        """,
        """
        def $helper($lo, $hi):
            return sum(<<$i * $j for $i, $j in zip($lo, $hi)||[$lo[$k] * $hi[$k] for $k in range(len($lo))]||map(operator.mul, $lo, $hi)>>)
        def column($j):
            return [<<$item[$j] for $item in b||b[$k][$j] for $k in range(len(b))>>]
        <<return [[$helper($part, column($j)) for $j in range(len(b[0]))] for $part in a]||$out = []\n        for $part in a:\n            $out.append([$helper($part, column($j)) for $j in range(len(b[0]))])\n        return $out>>
        """,
    ),
)
BATCHES = Task(
    "def batches(lengths, budget):",
    (
        """
        <<$out = []\n        $part = []\n        $total = 0||$out, $part, $total = [], [], 0||$out, $part = [], []\n        $total = 0>>
        <<for $i, $n in enumerate(lengths):||for $i in range(len(lengths)):\n            $n = lengths[$i]>>
            <<||if $n > budget:\n                raise ValueError(<<"too long"||f"item {$i} does not fit"||"Sentence exceeds the budget">>)>>
            if <<$total + $n > budget||$part and $total + $n > budget||$n + $total > budget||budget - $total < $n>>:
                $out.append(<<$part||list($part)||$part[:]>>)
                <<$part = []\n                $total = 0||$part, $total = [], 0>>
            $part.append($i)
            <<$total += $n||$total = $total + $n>>
        <<if <<$part||len($part) > 0||$part != []>>:\n            $out.append($part)\n        return $out||$out.append($part)\n        return $out||return $out + [$part]>>
        """,
        """
        $out = [[]]
        for <<$i, $n in enumerate(lengths)||$i, $n in zip(range(len(lengths)), lengths)>>:
            $total = sum(<<lengths[$j] for $j in $out[-1]||[lengths[$j] for $j in $out[-1]]>>)
            if <<$total + $n <= budget||$n <= budget - $total>>:
                <<$out[-1].append($i)||$out[-1] += [$i]>>
            else:
                $out.append([$i])
        return <<$out||[$part for $part in $out if $part]>>
        """,
        """
        $out = []
        $lo = 0
        while $lo < len(lengths):
            $hi = $lo + 1
            while $hi < len(lengths) and <<sum(lengths[$lo:$hi + 1]) <= budget||sum(lengths[$lo:$hi]) + lengths[$hi] <= budget>>:
                <<$hi += 1||$hi = $hi + 1>>
            $out.append(<<list(range($lo, $hi))||[$i for $i in range($lo, $hi)]>>)
            $lo = $hi
        return $out
        """,
    ),
)
TASKS = (SOFTMAX, MOVING_AVERAGE, TOP_WORDS, MERGE_SPANS, MULTIPLY, BATCHES)


def independent_answers(rng, tasks=TASKS):
    """Return one student's answer to each task, by its name."""
    names = {role: _popular(rng, choices) for role, choices in _NAMES.items()}
    answers = {}
    for task in tasks:
        body = _popular(rng, task.forms)
        while _CHOICE.search(body):
            body = _CHOICE.sub(lambda choice: _popular(rng, choice[1].split("||")), body)
        body = re.sub(r"\$(\w+)", lambda role: names[role[1]], body)
        lines = [line for line in textwrap.dedent(body).split("\n") if line.strip()]
        answers[task.name] = task.head + "\n" + textwrap.indent("\n".join(lines), "    ")
    return answers


def _popular(rng, options):
    """Choose by Zipf's law: the first is twice as likely as the second."""
    return rng.choices(options, weights=[1 / rank for rank in range(1, len(options) + 1)])[0]
