EPOCH_PLACES: dict[str, int]
