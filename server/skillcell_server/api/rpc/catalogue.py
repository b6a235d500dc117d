"""Every service that the protos define."""

import importlib
import pkgutil

from google.protobuf.descriptor import ServiceDescriptor

import skillcell.v1


def api_services() -> list[ServiceDescriptor]:
    names = (module.name for module in pkgutil.iter_modules(skillcell.v1.__path__))
    modules = (importlib.import_module(f"skillcell.v1.{name}") for name in names if name.endswith("_pb2"))
    return [service for module in modules for service in module.DESCRIPTOR.services_by_name.values()]
