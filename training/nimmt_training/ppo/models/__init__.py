"""Our own networks, each a module such as a user could write."""

from typing import Any

from nimmt_training.ppo.models.entity import EntityModel
from nimmt_training.ppo.models.master import MasterModel
from nimmt_training.ppo.models.mlp import MlpModel
from nimmt_training.ppo.models.shared import SharedModel

MODELS: dict[str, Any] = {
    "mlp": MlpModel,
    "shared": SharedModel,
    "entity": EntityModel,
    "master": MasterModel,
}
