"""The standard health service, grpc.health.v1, answered from the gateway's readiness."""

import asyncio
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1.health_pb2 import HealthCheckResponse

from singable.gateway.grpc.handlers import Context
from singable.gateway.readiness import Readiness
from singable_client.v1 import singable_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["SingableService"]
# Serving while the process answers at all, so that an outage restarts nothing.
LIVENESS = "liveness"
SECONDS_TO_ASK = 5  # A probe needs no key and takes no place in a lane, so it may not linger.


class Health:
    def __init__(self, readiness: Readiness) -> None:
        self._readiness = readiness

    async def check(self, _: Any, context: Context) -> Any:
        status = self._status(await _service_asked_for(context))
        if status == HealthCheckResponse.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "no such service")
        return HealthCheckResponse(status=status)

    async def watch(self, _: Any, context: Context) -> None:
        """Sends each change of status. It ends with a drain, which would otherwise wait for it."""
        service, sent = await _service_asked_for(context), None
        while True:
            changed, draining = self._readiness.changed, self._readiness.draining
            if (status := self._status(service)) != sent:
                sent = status
                await context.write(HealthCheckResponse(status=status))
            if draining:
                return
            await changed.wait()

    def _status(self, service: str) -> Any:
        if service not in ("", SERVICE.full_name, LIVENESS):
            return HealthCheckResponse.SERVICE_UNKNOWN
        serving = self._readiness.ready or service == LIVENESS
        return HealthCheckResponse.SERVING if serving else HealthCheckResponse.NOT_SERVING


async def _service_asked_for(context: Context) -> str:
    try:
        async with asyncio.timeout(SECONDS_TO_ASK):
            return getattr(await context.read(), "service", "")
    except (DecodeError, TimeoutError):
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "no HealthCheckRequest arrived")
