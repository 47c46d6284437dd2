"""grpc.health.v1, read straight from the gateway's readiness."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse

from singable.gateway.grpc.handlers import Context
from singable.gateway.readiness import Readiness

SERVICE = "singable.v1.SingableService"
# Serving while the process answers at all, so that an outage restarts nothing.
LIVENESS = "liveness"


class Health:
    def __init__(self, readiness: Readiness) -> None:
        self._readiness = readiness

    async def Check(self, request: Any, context: Context) -> Any:
        status = self._status(request.service)
        if status == HealthCheckResponse.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "no such service")
        return HealthCheckResponse(status=status)

    async def Watch(self, request: Any, _: Context) -> AsyncIterator[Any]:
        """Ends when the gateway drains, which would otherwise wait for its watchers."""
        sent = None
        while True:
            changed, draining = self._readiness.changed, self._readiness.draining
            if (status := self._status(request.service)) != sent:
                sent = status
                yield HealthCheckResponse(status=status)
            if draining:
                return
            await changed.wait()

    def _status(self, service: str) -> Any:
        if service not in ("", SERVICE, LIVENESS):
            return HealthCheckResponse.SERVICE_UNKNOWN
        serving = self._readiness.ready or service == LIVENESS
        return HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING
