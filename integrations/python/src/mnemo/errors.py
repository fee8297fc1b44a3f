"""One exception for each way in which a call can fail."""


class MnemoError(Exception):
    """The base of all the others."""


class UncertainError(MnemoError):
    """A write may have committed, or may yet. Send it again only if it has an operation."""


class UnavailableError(MnemoError):
    """No cluster is configured, or it or Mnemo could not be reached. Nothing was stored."""


class RefusedError(MnemoError):
    """A definite answer: nothing was stored. `field` is the part of the request that is at fault, if one is."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class BasisConflictError(RefusedError):
    """`expected` or `if_match` does not match. Read again and decide anew."""


class OperationConflictError(RefusedError):
    """The operation was used for a different request."""


class InvalidError(RefusedError):
    """The input is malformed."""


class ContractViolationError(RefusedError):
    """A value breaks the Memories' contract."""


class TargetNotFoundError(RefusedError):
    """An item, a message or a source of a capture does not exist."""


class DeclaredError(RefusedError):
    """The manifest owns the item or message."""


class TooLargeError(RefusedError):
    """A limit is passed."""


class ForbiddenError(RefusedError):
    """The caller lacks a permission."""


class BusyError(RefusedError):
    """Mnemo has asked to wait, eight times in a row."""


class CorruptError(RefusedError):
    """A Page is missing or altered."""


class NotFoundError(RefusedError):
    """The entity or View that the call names does not exist."""


class AlreadyExistsError(RefusedError):
    """An entity has that name already."""


class UnauthorizedError(RefusedError):
    """The cluster does not accept the credentials."""
