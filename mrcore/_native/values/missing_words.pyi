USUAL_WORDS: tuple[str, ...]
