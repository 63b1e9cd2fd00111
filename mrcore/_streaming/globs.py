"""Hadoop's lists of paths and its globs, as patterns for Python's `glob`."""

import re

TOKEN = r"(?s)\\.|\[[\^!]?\]?[^\]]*\]|."  # An escape and a class each count as one.


def separated(text: str) -> list[str]:
    """Splits a list at the commas that are not in braces."""
    items, depth = [""], 0
    for token in re.findall(TOKEN, text):
        depth = max(depth + (token == "{") - (token == "}"), 0)
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    return items


def alternatives(glob: str) -> list[str]:
    """Spells out each choice such as {this,that}, and gives the rest as Python writes it."""
    tokens, depth, start = re.findall(TOKEN, glob), 0, 0
    for at, token in enumerate(tokens):
        if token == "{":
            depth, start = depth + 1, start if depth else at
        elif token == "}" and depth and not (depth := depth - 1):
            before, choices, after = map("".join, (tokens[:start], tokens[start + 1 : at], tokens[at + 1 :]))
            return [pattern for choice in separated(choices) for pattern in alternatives(before + choice + after)]
    return ["".join(map(in_python, tokens))]


def in_python(token: str) -> str:
    if len(token) == 2 and token[0] == "\\":
        return f"[{token[1]}]" if token[1] in "*?[" else token[1]
    return "[!" + token[2:] if token.startswith("[^") else token
