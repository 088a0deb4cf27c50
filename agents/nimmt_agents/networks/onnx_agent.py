"""An ONNX file as an agent. Its metadata names its rules and encodings, and it holds no code."""

import hashlib
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from nimmt_agents.networks.agent import Model, Recurrent
from nimmt_agents.networks.memory import Memory
from nimmt_agents.networks.provenance import Training
from nimmt_agents.networks.reading import Reading
from nimmt_env import PieceEncoder, Rules, View, action_encoding, encoder
from nimmt_env.plumbing import Array, flag, one_of, require_extra, require_version, whole

KEY, VERSION = "nimmt", 1  # of the metadata
MAX_BYTES = 2**30
OBSERVATIONS: dict[str, PieceEncoder] = {
    **{name: encoder(name) for name in ("features", "planes", "entities")},
    "reading": Reading(),
    "blind-reading": Reading(False),
}
_UNSEALED = "0" * 64  # stands for the SHA-256 while that is worked out


class OnnxAgent(Model):
    """Its graph takes "obs", and perhaps "mask" and "memory". It gives the logits, and a memory."""

    stateless, observations = True, OBSERVATIONS
    training: Training

    def __init__(self, data: bytes, header: dict[str, Any], shapes: dict[str, tuple]) -> None:
        observing = OBSERVATIONS[one_of("observation", header["observation"], OBSERVATIONS)]
        Model.__init__(self, self._run, observing, header["actions"], header["sample"])
        self.data, self.header, self.name = data, header, ""
        self.training, self._shapes = Training.from_dict(header["training"]), shapes

    @staticmethod
    def metadata(
        observation: str, actions: str, sample: bool, training: Training
    ) -> dict[str, str]:
        """For a file that is then `sealed`."""
        header = {"version": VERSION, "observation": observation, "actions": actions}
        rest = {"sample": sample, "training": training.shared().to_dict(), "sha256": _UNSEALED}
        return {KEY: json.dumps(header | rest)}

    @staticmethod
    def sealed(data: bytes) -> bytes:
        """With its own digest in its metadata. Protobuf would not notice a damaged weight."""
        return _with_digest(data, _UNSEALED, hashlib.sha256(data).hexdigest())

    @staticmethod
    def from_bytes(data: bytes, name: object) -> "OnnxAgent":
        """`name` is for messages."""
        session, header = _opened(data, name)
        ends = *session.get_inputs(), session.get_outputs()[0]
        shapes = {each.name: tuple(each.shape[1:]) for each in ends}
        try:
            agent = (RecurrentOnnxAgent if "memory" in shapes else OnnxAgent)(data, header, shapes)
            if not agent.training.rules.is_house_rule:  # which may be absent, or edited since
                agent.check(agent.training.rules)
            whole_file = OnnxAgent.sealed(_with_digest(data, header["sha256"], _UNSEALED)) == data
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ValueError(
                f"The metadata of {name} do not match its graph ({type(error).__name__}: {error}). "
                "Export it again."
            ) from error
        if not whole_file:
            raise ValueError(
                f"{name} is damaged, or was changed after its export. Export it again."
            )
        vars(agent)["_session"] = session
        return agent

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        return _session(self.data)

    def _run(self, obs: Array, mask: Array, memory: Array | None = None) -> Any:
        given = {"obs": obs, "mask": mask, "memory": memory}
        outputs = self._session.run(
            None, {k: each for k, each in given.items() if k in self._shapes}
        )
        return outputs[0] if memory is None else outputs

    def check(self, rules: Rules) -> None:
        super().check(rules)
        observing, own = OBSERVATIONS[self.header["observation"]], self.training.rules
        taken = self._shapes["obs"], self._shapes["logits"]
        given = observing.space(rules).shape, (int(action_encoding(self.actions).space(rules).n),)
        if taken != given or (own.loaded and observing.layout(own) != observing.layout(rules)):
            raise ValueError(
                f"This model was exported for {own.to_dict(brief=True)}, with observations and "
                f"logits of shapes {taken}. Under these rules, {self.header['observation']!r} and "
                f"{self.actions!r} are laid out otherwise, as {given}. Play it under its own."
            )

    def forward(self, view: View, moving: bool) -> Array:
        self.check(view.rules)
        return super().forward(view, moving)


class RecurrentOnnxAgent(OnnxAgent, Recurrent):
    stateless = False

    def __init__(self, data: bytes, header: dict[str, Any], shapes: dict[str, tuple]) -> None:
        self.memory = Memory(shapes["memory"])
        super().__init__(data, header, shapes)


def load(path: Path, sample: bool | None = None, any_rules: bool = False) -> OnnxAgent:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over 1 GiB, which no exported agent is. Check the path.")
    agent = OnnxAgent.from_bytes(path.read_bytes(), path)
    agent.sample = flag("sample", agent.sample if sample is None else sample)
    agent.any_rules = flag("any_rules", any_rules)
    return agent


def _with_digest(data: bytes, old: str, new: str) -> bytes:
    before, after = (f'"sha256": "{each}"'.encode() for each in (old, new))
    return data.replace(before, after)


def _session(data: bytes) -> Any:
    """On one thread, so that its sums do not depend on the machine's cores."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its maker
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


def _opened(data: bytes, name: object) -> tuple[Any, dict[str, Any]]:
    require_extra("onnx", "onnxruntime")
    try:
        session = _session(data)
    except Exception as error:  # its errors have no base class of their own
        raise ValueError(
            f"{name} is cut short or damaged, or is no ONNX file that this onnxruntime can run "
            f"({str(error).strip()}). Copy it again, or upgrade onnxruntime."
        ) from error
    try:
        header = json.loads(session.get_modelmeta().custom_metadata_map[KEY])
        version = whole("version", header["version"], 1)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{name} does not say which rules and encodings it is for, so nimmt_training.export "
            "did not write it. Export the model with that, or wrap it with nimmt_agents.from_model."
        ) from error
    require_version(name, version, VERSION)
    return session, header
