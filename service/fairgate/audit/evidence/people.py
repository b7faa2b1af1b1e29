"""Who counts once: one id with many texts is one person, and so is one text under many ids."""


class People:
    """Numbers the people of an arm's pairs.

    Attributes:
        merged_ids: How many ids came with the text of someone who was seen before.

    Example:
        >>> people = People()
        >>> people.number("ann", text_key=1), people.number("bob", text_key=1), people.number("cem", text_key=2)
        (0, 0, 1)
    """

    def __init__(self) -> None:
        self._by_id: dict[str, int] = {}
        self._by_text: dict[int, int] = {}
        self._count = 0
        self.merged_ids = 0

    @property
    def has_mostly_shared_ids(self) -> bool:
        """Whether there are far more texts than ids, as if a placeholder such as `anonymous` stood for everyone."""
        return len(self._by_text) > 10 * len(self._by_id)

    def number(self, person_id: str, text_key: int | None) -> int:
        """Return the number of whoever was first seen with this id or else with this text, or a new one."""
        if person_id not in self._by_id:
            if text_key is not None and text_key in self._by_text:
                self._by_id[person_id] = self._by_text[text_key]
                self.merged_ids += 1
            else:
                self._by_id[person_id] = self._count
                self._count += 1
        if text_key is not None:
            self._by_text.setdefault(text_key, self._by_id[person_id])
        return self._by_id[person_id]
