"""Train the rule detector's linear scorer on benchmarks/cases/tuning.

python -m scripts.train_detector     writes ctxchat/rules/weights.json
"""

import json
import random
from collections import Counter

import numpy as np

from benchmarks.detection_cases import Case, holds, tuning
from ctxchat.rules.clauses import clauses
from ctxchat.rules.cues import LASTING
from ctxchat.rules.features import rule_features
from ctxchat.rules.scoring import WEIGHTS

Row = tuple[set[str], bool, float]  # features, label, importance

STEPS = 200
SMALLEST_WEIGHT = 9
# How far each kind of feature may move from zero. Wide classes are trusted more than single words.
FREEDOM = {"f": 1.5, "g": 0.8, "c": 0.8, "^": 0.8, "i": 1.0, "u": 0.4, "b": 0.4}
OTHER_FREEDOM = 0.5


def combined(cases: list[Case]) -> list[Case]:
    """Single sentences put together into longer messages, as people type them."""
    chooser = random.Random(0)
    single = [(case, parts[0]) for case in cases if len(parts := clauses(case.text)) == 1]
    plain = [(case, clause) for case, clause in single if not case.rules and ":" not in case.text]
    tasks = [
        case.text for case, clause in plain if clause.opening & {"make", "rework"} and case.text[-1] == "."
    ]
    questions = [case.text for case, _ in plain if case.text[-1] == "?"]
    made = []
    for case, clause in single:
        other = ended(chooser.choice(plain)[0].text)
        if not case.rules:
            made.append(Case(f"{other} {case.text}"))
        elif (
            clause.cues & (LASTING | {"stop", "whenyou", "wheni", "taste", "consent", "unless"})
            or clause.opening & {"iam", "fact", "note", "speak"}
            or case.category in ("action", "information", "process")
        ):
            for beside in (other, chooser.choice(tasks)):
                text = f"{beside} {case.text}" if chooser.random() < 0.6 else f"{case.text}\n{beside}"
                made.append(Case(text, case.rules, case.category))
        else:
            # After a task, a bare "no commas" or "use tabs" is about that task. Elsewhere it may last.
            made.append(Case(f"{chooser.choice(tasks)} {case.text}"))
            made.append(Case(f"{ended(case.text)} {chooser.choice(tasks)}", case.rules, case.category))
            made.append(Case(f"{chooser.choice(questions)} {case.text}", case.rules, case.category))
    return made


def ended(text: str) -> str:
    return text if text[-1] in ".?!？。" else f"{text}."


def rule_rows(cases: list[Case]) -> list[Row]:
    rows = []
    for group, importance in ((cases, 1.0), (combined(cases), 0.4)):
        for case in group:
            parts = clauses(case.text)
            for clause, features in zip(parts, rule_features(parts), strict=True):
                if clause.place != "listed":
                    rows.append((features, any(holds(clause, span) for span in case.spans()), importance))
    return rows


def fit(rows: list[Row]) -> dict[str, int]:
    """Logistic regression with a Gaussian prior on each weight, by Adam over the whole set."""
    seen = Counter(name for features, _, _ in rows for name in features)
    names = ["", *sorted(name for name, count in seen.items() if count > 1)]
    column = {name: index for index, name in enumerate(names)}
    cells = [sorted(column[name] for name in {"", *row[0]} if name in column) for row in rows]
    cell_columns, lengths = np.concatenate(cells), np.array([len(each) for each in cells])
    starts = lengths.cumsum() - lengths
    labels, importance = np.array([row[1] for row in rows]), np.array([row[2] for row in rows])
    freedom = np.array(
        [OTHER_FREEDOM if "&" in name else FREEDOM.get(name[:1], OTHER_FREEDOM) for name in names]
    )
    weights, mean, spread = np.zeros((3, len(names)))
    for step in range(1, STEPS + 1):
        scores = np.add.reduceat(weights[cell_columns], starts)
        errors = (1 / (1 + np.exp(-scores)) - labels) * importance
        slope = np.bincount(cell_columns, errors.repeat(lengths), len(names)) + weights / freedom**2
        mean, spread = 0.9 * mean + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        weights -= 0.05 * (1 - step / STEPS) * mean / (np.sqrt(spread / (1 - 0.99**step)) + 1e-8)
    rounded = {name: round(weight * 100) for name, weight in zip(names, weights, strict=True)}
    return {name: weight for name, weight in rounded.items() if abs(weight) >= SMALLEST_WEIGHT or not name}


def train(cases: list[Case]) -> dict[str, int]:
    return fit(rule_rows(cases))


if __name__ == "__main__":
    WEIGHTS.write_text(json.dumps(train(tuning()), ensure_ascii=False, indent=0) + "\n", "utf-8")
