"""Messages that wait for a broker. They stay until it has taken them, through outages and restarts."""

import secrets

from earmark.store.database import Store


class Outbox:
    """Takes over whatever earlier runs left for the same `destination`."""

    def __init__(self, store: Store, destination: str) -> None:
        # The mark keeps two runs that share a store from sending each other's messages.
        self._store, self._own = store, f"{secrets.token_hex(4)} {destination}"
        with store.transaction() as sql:
            sql.execute("UPDATE outbox SET destination = ?1 WHERE substr(destination, 9) = substr(?1, 9)", (self._own,))

    def __len__(self) -> int:
        return int(self._store.query("SELECT count(*) FROM outbox WHERE destination = ?", self._own)[0][0])

    def add(self, topic: str, payload: str) -> None:
        with self._store.transaction() as sql:
            sql.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", (self._own, topic, payload))

    def after(self, message_id: int, count: int) -> list[tuple[int, str, str]]:
        """The ID, topic and payload of the next messages."""
        statement = "SELECT id, topic, payload FROM outbox WHERE destination = ? AND id > ? ORDER BY id LIMIT ?"
        return self._store.query(statement, self._own, message_id, count)

    def remove(self, message_ids: list[int]) -> None:
        with self._store.transaction() as sql:
            sql.executemany("DELETE FROM outbox WHERE id = ?", zip(message_ids))
