def decode(
    id: int,
    epoch_ms: int = 1314220021721,
    time_bits: int = 41,
    shard_bits: int = 13,
    sequence_bits: int = 10,
) -> tuple[int, int, int]:
    """Returns the ID's time in Unix milliseconds, its shard and its sequence number."""
    if not 0 <= id < 1 << min(63, time_bits + shard_bits + sequence_bits):
        raise ValueError(f"{id} is not an ID of this layout")
    rest, sequence = divmod(id, 1 << sequence_bits)
    time, shard = divmod(rest, 1 << shard_bits)
    return epoch_ms + time, shard, sequence
