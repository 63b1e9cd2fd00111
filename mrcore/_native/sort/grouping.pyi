ALL_FIELDS: int
NOTED_GROUPS: int

def natural_prefix(key: bytes, label_size: int, fields: int) -> bytes: ...
