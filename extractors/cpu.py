"""The CPU engine: one single-threaded ONNX Runtime stream a core, each decoding its own photos."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from extractors.engine import Job, Outcome, decode
from extractors.network import Network
from zsl_common import onnx
from zsl_common.files import reading_built


def usable_cores() -> int:
    """Cores within the affinity mask and the container's quota."""
    import loky

    return loky.cpu_count()


class CpuEngine:
    # int8 scales activations over the whole batch, so only a batch of one keeps a photo independent of its neighbours.
    # It is also the quickest, as its activations stay in the core's own cache.
    batch = 1

    def __init__(
        self, networks: Sequence[Network], precisions: Sequence[str], sides: Sequence[int | None], cores: int | None
    ) -> None:
        """Without `cores` it is for one photo, which does not repay packing the weights."""
        self.depth = 4 * (cores or 1)
        self._networks, self._sides = networks, sides
        self._sessions = []
        for network, precision in zip(networks, precisions, strict=True):
            # Logits come from layers that see one row at a time, where packing in float32 only costs a copy.
            prepack = bool(cores) and (precision == "int8" or network.backbone.layer != "logits")
            with reading_built(network.folder):
                self._sessions.append(onnx.session(network.folder / f"{precision}.onnx", threads=1, prepack=prepack))
        self._pool = ThreadPoolExecutor(cores or 1)

    def submit(self, jobs: list[Job]) -> Future[list[Outcome]]:
        return self._pool.submit(lambda: [self._compute(job) for job in jobs])

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _compute(self, job: Job) -> Outcome:
        outcome, images = decode(job, self._sides)
        for part, image in images.items():
            pixels = self._networks[part].preprocessing.pixels(image)
            outcome.features[part] = self._sessions[part].run(None, {"pixels": pixels[None]})[0].ravel()
        return outcome
