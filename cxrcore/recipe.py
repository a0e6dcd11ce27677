"""The one description of an experiment: CLI options, launch form, API schema and stored record."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Preset = Literal["paper", "default", "smoke"]
Split = Literal["patient", "image", "source"]
Augmentation = Literal["none", "shift", "acquisition", "light", "strong", "paper-a", "paper-b"]
# How many variants of each image make an epoch, where a paper fixes it.
PAPER_VARIANTS = {"paper-a": 22, "paper-b": 5}
# How paper B trains its detector, and so also its baselines.
PAPER_B_SCHEDULE = {
    "pretrained": True,
    "crop_margins": True,
    "augmentation": "paper-b",
    "class_weights": False,
    "epochs": 250,
    "batch_size": 16,
    "optimizer": "sgd",
    "learning_rate": 0.001,
    "weight_decay": 0.0001,
    "schedule": "step",
}


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = Field(description="The plugin's name.")
    preset: Preset = Field(default="default", description="Where the other values came from.")

    classes: tuple[str, ...] = Field(
        default=(), description="Classes to keep, after merging. Empty keeps all."
    )
    merge: dict[str, str] = Field(
        default={}, description="New names for classes; * stands for every class not named."
    )
    folds: int = Field(
        default=5, ge=0, le=20, description="Test folds. 0 fits the final model only."
    )
    split: Split = Field(
        default="patient",
        description="What a fold keeps together. By image leaks patients, as the papers did; "
        "by source leaves one source out in each fold.",
    )
    validation: float = Field(
        default=0.125, ge=0.05, le=0.5, description="Share of each training part kept to validate."
    )
    final: bool = Field(default=True, description="Also fit a model on all patients.")
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="Fixes folds, weights and augmentation."
    )

    backbone: str = Field(
        default="",
        pattern=r"^(\w[\w.-]*)?$",
        description="A timm backbone or an Ultralytics config, by name.",
    )
    head: str = Field(default="", description="Which of the plugin's heads to use.")
    pretrained: bool = Field(default=False, description="Start from the backbone's public weights.")
    weights: str = Field(
        default="", description="A local .safetensors file to take those weights from instead."
    )
    freeze: bool = Field(
        default=False,
        description="Keep the backbone fixed, so that its features are computed once.",
    )

    image_size: int = Field(default=256, ge=64, le=1280, description="Side of the network's input.")
    crop_margins: bool = Field(default=False, description="Cut blank margins before resizing.")
    equalise: bool = Field(
        default=False, description="Equalise local contrast (CLAHE) after resizing."
    )
    chest_boxes: bool = Field(
        default=False, description="If the data has no boxes, give each image one around the chest."
    )
    augmentation: Augmentation = Field(
        default="light",
        description="Shift flips, moves by whole pixels and hides a patch. "
        "Acquisition changes exposure, compression and cropping, one at a time. "
        "Paper A's is its ×22 and paper B's its ×5.",
    )
    views: int = Field(
        default=2, ge=1, le=32, description="Variants of each image that a frozen backbone sees."
    )
    multi_scale: bool = Field(default=False, description="Draw a new input size every ten batches.")
    balance_classes: bool = Field(
        default=False, description="Add two flips of each minority-class image, as in paper A."
    )
    balanced_batches: bool = Field(default=False, description="Near-equal classes in each batch.")
    class_weights: bool = Field(default=True, description="Weigh rare classes up in the loss.")
    label_smoothing: float = Field(
        default=0, ge=0, lt=1, description="Share of a classifier's target given to all classes."
    )

    epochs: int = Field(default=30, ge=1, le=1000, description="Passes over the training images.")
    min_steps: int = Field(
        default=0,
        ge=0,
        le=1000,
        description="A small dataset gets more epochs, until they make this many steps.",
    )
    patience: int = Field(
        default=0,
        ge=0,
        description="Epochs without gain before stopping at the best one. 0 keeps the last.",
    )
    batch_size: int = Field(default=32, ge=2, le=1024, description="Images in each step.")
    optimizer: Literal["adam", "adamw", "sgd"] = Field(
        default="adamw", description="SGD has momentum 0.9."
    )
    learning_rate: float = Field(default=1e-3, gt=0, le=1, description="The schedule's peak.")
    weight_decay: float = Field(
        default=0.01, ge=0, description="Applied to weights, not to biases."
    )
    schedule: Literal["constant", "one-cycle", "cosine", "step"] = Field(
        default="cosine",
        description="Cosine and step warm up first; step falls a hundredfold every 50,000 steps.",
    )

    device: Literal["auto", "cpu", "cuda", "mps"] = Field(
        default="auto", description="Where to train. Auto takes a GPU if there is one."
    )
    precision: Literal["auto", "float", "int8"] = Field(
        default="auto",
        description="Of the compiled model. Auto lowers it if validation answers stay the same.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds must be 0, or 2 and more")
        if self.folds == 0 and not self.final:
            raise ValueError("no folds and no final model leave nothing to train")
        if self.freeze and self.multi_scale:
            raise ValueError("a frozen backbone sees one size, so turn off freeze or multi_scale")
        return self
