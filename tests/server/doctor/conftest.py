from tests.setup.conftest import cell_image, cli, docker_client

__all__ = ["cell_image", "cli", "docker_client"]
