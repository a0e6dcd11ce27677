import numpy as np
import pytest
import torch

from cxrcore.datasets import read_dataset
from cxrcore.errors import CxrError
from cxrcore.progress import silent
from cxrcore.registry import get_plugin
from cxrcore.studies.plan import plan_study
from cxrcore.studies.run import blank_card
from cxrcore.training.fit import create_trainer


@pytest.fixture(scope="module")
def dataset(phantoms):
    return read_dataset(phantoms)


def trainer_for(dataset, model="darkcovidnet", on_progress=silent, **changes):
    study = plan_study(dataset, get_plugin(model).recipe("smoke", device="cpu", **changes))
    fold = study.folds[0]
    return create_trainer(blank_card(study), study.samples, fold.train, on_progress), fold


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_an_interrupted_fit_ends_with_the_same_weights(dataset, tmp_path, optimizer):
    def stop(progress):
        if progress.stage == "Training" and progress.done == 8:
            raise KeyboardInterrupt

    settings = {"model": "cnn10", "epochs": 3, "patience": 5, "optimizer": optimizer}
    unbroken, fold = trainer_for(dataset, **settings)
    unbroken.fit(fold.validation, tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        trainer_for(dataset, on_progress=stop, **settings)[0].fit(fold.validation, tmp_path / "b")
    steps = []
    resumed, _ = trainer_for(dataset, on_progress=steps.append, **settings)
    resumed.fit(fold.validation, tmp_path / "b")
    assert min(step.done for step in steps if step.stage == "Training") > 0
    expected = unbroken.network.state_dict()
    torch.testing.assert_close(resumed.network.state_dict(), expected, rtol=0, atol=0)


def test_early_stopping_keeps_the_best_epoch(dataset, tmp_path):
    trainer, fold = trainer_for(dataset, epochs=60, patience=2, schedule="constant")
    trainer.fit(fold.validation, tmp_path / "checkpoint")
    losses = [epoch["validation_loss"] for epoch in trainer.state.history]
    assert len(losses) == np.argmin(losses) + 3 < 60
    assert trainer._mean_loss(fold.validation) == pytest.approx(min(losses))


def test_a_batch_too_large_for_memory_is_accumulated_to_the_same_step(dataset):
    def fit_in(most):
        trainer, _ = trainer_for(dataset, "timm-classifier", backbone="test_vit", optimizer="sgd")

        def limit(_, inputs):
            if len(inputs[0]) > most and torch.is_grad_enabled():
                raise torch.OutOfMemoryError

        trainer.network.register_forward_pre_hook(limit)
        return trainer.train_epoch(0)[0]

    assert fit_in(3) == pytest.approx(fit_in(8), abs=5e-3)
    with pytest.raises(CxrError, match="Lower image_size"):
        fit_in(0)


def test_divergence_is_reported(dataset, tmp_path):
    trainer, fold = trainer_for(dataset)
    trainer.network.register_forward_hook(lambda *call: call[-1] * torch.nan)
    with pytest.raises(CxrError, match="diverged in epoch 1"):
        trainer.fit(fold.validation, tmp_path / "checkpoint")


def test_batch_norm_starts_from_the_data_so_that_a_short_run_can_predict(dataset):
    trainer, _ = trainer_for(dataset)
    trainer.train_epoch(0)
    edges = trainer.network.model.layers[0][1].running_var[2:]
    assert edges.max() < 0.2  # five steps alone would leave it above 0.59


def test_a_small_dataset_gets_more_epochs_unless_they_were_named(dataset):
    plugin = get_plugin("timm-detector")
    study = plan_study(dataset, plugin.recipe(folds=2, chest_boxes=True))
    batches = max(1, min(len(fold.train) for fold in study.folds) // study.recipe.batch_size)
    assert study.recipe.epochs * batches >= plugin.recipe().min_steps > 8 * batches
    named = plugin.recipe(folds=2, chest_boxes=True, epochs=3)
    assert plan_study(dataset, named).recipe.epochs == 3
