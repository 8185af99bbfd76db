from teamlore_client.calls import Call, listing, operation, route
from teamlore_client.types import Record


class Subjects:
    @listing
    def subjects(self, *, scope: str | None = None) -> Call[Record]:
        """The scope's end users. It needs the admin role, and is logged."""
        return Call("GET", "/subjects", query={"scope": scope})

    @operation
    def subject(self, id: str, *, scope: str | None = None) -> Call[Record]:
        """An end user's current profile, with the sources of each memory."""
        return Call("GET", route("subjects", id), query={"scope": scope})

    @operation
    def erase_subject(
        self, id: str, *, scope: str | None = None, dry_run: bool = False
    ) -> Call[Record]:
        """Erase an end user's records in the scope, and return a receipt. It cannot be undone."""
        return Call("DELETE", route("subjects", id), query={"scope": scope, "dry_run": dry_run})
