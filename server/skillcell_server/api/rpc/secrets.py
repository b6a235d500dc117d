"""SecretService."""

from skillcell.v1 import secret_pb2, secret_pb2_grpc
from skillcell_server.api.rpc.access import Context
from skillcell_server.secrets.vault import SecretVault
from skillcell_server.store.secrets import StoredSecret


class SecretHandlers(secret_pb2_grpc.SecretServiceServicer):
    def __init__(self, vault: SecretVault) -> None:
        self._vault = vault

    async def SetSecret(
        self, request: secret_pb2.SetSecretRequest, context: Context
    ) -> secret_pb2.SetSecretResponse:
        secret = await self._vault.put(
            request.name, request.value, request.hosts, request.any_field, totp=request.totp
        )
        return secret_pb2.SetSecretResponse(secret=_info(secret))

    async def ListSecrets(
        self, request: secret_pb2.ListSecretsRequest, context: Context
    ) -> secret_pb2.ListSecretsResponse:
        return secret_pb2.ListSecretsResponse(secrets=map(_info, await self._vault.listing()))

    async def DeleteSecret(
        self, request: secret_pb2.DeleteSecretRequest, context: Context
    ) -> secret_pb2.DeleteSecretResponse:
        await self._vault.remove(request.name)
        return secret_pb2.DeleteSecretResponse()


def _info(secret: StoredSecret) -> secret_pb2.SecretInfo:
    info = secret_pb2.SecretInfo(
        name=secret.name, hosts=secret.hosts, any_field=secret.any_field, totp=secret.totp
    )
    info.updated_at.FromMilliseconds(round(secret.updated_at * 1000))
    return info
