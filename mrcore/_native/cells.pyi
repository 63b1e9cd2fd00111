KINDS: dict[type, int]
