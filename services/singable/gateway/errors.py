"""The errors with which the gateway itself refuses a request."""

from singable.errors import SingableError


class UnauthenticatedError(SingableError):
    code = "unauthenticated"


class PermissionDeniedError(SingableError):
    code = "permission_denied"


class CrossSiteError(SingableError):
    """Another site's page made a browser send the request."""

    code = "cross_site"


class TlsRequiredError(SingableError):
    code = "tls_required"


class OverloadedError(SingableError):
    code = "overloaded"


class NotReadyError(SingableError):
    code = "not_ready"


class UploadStalledError(SingableError):
    code = "upload_stalled"


class InternalError(SingableError):
    """Stands in for a bug, whose own message could hold anything."""

    code = "internal"


class BrokenStreamError(SingableError):
    """A fault that ends the whole stream, since what follows it cannot be trusted either."""

    code = "invalid"
