"""The reader's model in ONNX Runtime and OpenVINO, in each of the settings that may be fastest."""

import functools
import itertools
import os
import queue
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import onnxruntime
import openvino
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

CORES = os.cpu_count() or 1
BATCHES = (1, 4)
INPUTS = ["input_ids", "attention_mask"]

Pair = tuple[str, str]
Logits = list[list[float]]
Batch = dict[str, Any]
Infer = Callable[[Batch], Any]


class Checkpoint:
    def __init__(self, name: str, folder: str) -> None:
        # The folder lacks tokenizer_config.json, so the tokenizer is asked for by the model's name.
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.folder = folder
        labels = transformers.AutoConfig.from_pretrained(folder).id2label
        places = {label.lower(): place for place, label in labels.items()}
        self.order = [places[label] for label in ("entailment", "neutral", "contradiction")]

    def encode(self, pairs: list[Pair]) -> Batch:
        passages, claims = map(list, zip(*pairs, strict=True))
        encoded = self.tokenizer(passages, claims, padding=True, return_tensors="np")
        return {name: encoded[name] for name in INPUTS}

    def export(self, file: Path, sample: list[Pair]) -> None:
        classifier = transformers.AutoModelForSequenceClassification
        model = classifier.from_pretrained(self.folder, dtype=torch.float32).eval()
        inputs = tuple(map(torch.tensor, self.encode(sample).values()))
        axes = {name: {0: "pairs", 1: "tokens"} for name in INPUTS}
        torch.onnx.export(model, inputs, file, input_names=INPUTS, dynamic_axes=axes, dynamo=False)


@dataclass
class Setting:
    name: str
    checkpoint: Checkpoint
    # One for each batch that may be under way at once.
    streams: list[Infer]
    batch: int

    def read(self, pairs: list[Pair]) -> Logits:
        """Sorts by length, to spare the runtime most of its padding."""
        idle: queue.SimpleQueue[Infer] = queue.SimpleQueue()
        for stream in self.streams:
            idle.put(stream)

        def infer(batch: Batch) -> Any:
            stream = idle.get()
            logits = stream(batch)[0][:, self.checkpoint.order]
            idle.put(stream)
            return logits

        order = sorted(range(len(pairs)), key=lambda at: -sum(map(len, pairs[at])))
        groups = itertools.batched([pairs[at] for at in order], self.batch)
        with ThreadPoolExecutor(len(self.streams)) as pool:
            logits = np.concatenate(list(pool.map(infer, map(self.checkpoint.encode, map(list, groups)))))
        return list(logits[np.argsort(order)].tolist())


def onnx_runtime(checkpoint: Checkpoint, exported: Path) -> Iterator[Setting]:
    fused, quantised = exported.with_name("fused.onnx"), exported.with_name("int8.onnx")
    if not quantised.exists():
        # This folds the position projections into constants, which quantising first would prevent.
        optimize_model(str(exported), "bert", opt_level=1).save_model_to_file(str(fused))
        options = {"DefaultTensorType": 1}
        quantize_dynamic(
            fused, quantised, per_channel=True, weight_type=QuantType.QInt8, extra_options=options
        )
    for (kind, file), streams in itertools.product([("float32", fused), ("int8", quantised)], {1, CORES}):
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = CORES // streams
        session = onnxruntime.InferenceSession(file, settings)
        infer = functools.partial(session.run, None)
        for batch in BATCHES:
            yield Setting(f"{kind}, {streams} at once, {batch} a batch", checkpoint, [infer] * streams, batch)


def open_vino(checkpoint: Checkpoint, exported: Path, calibration: list[Pair]) -> Iterator[Setting]:
    core, quantised = openvino.Core(), exported.with_name("int8.xml")
    if not quantised.exists():
        data = nncf.Dataset([checkpoint.encode([pair]) for pair in calibration])
        model = nncf.quantize(core.read_model(exported), data, model_type=nncf.ModelType.TRANSFORMER)
        openvino.save_model(model, quantised, compress_to_fp16=False)
    kinds: list[tuple[str, Path, dict[str, str]]]
    kinds = [("its own precision", exported, {}), ("int8", quantised, {})]
    kinds.append(("int8 with float32", quantised, {"INFERENCE_PRECISION_HINT": "f32"}))
    for (kind, file, hints), streams in itertools.product(kinds, {1, CORES}):
        threads = {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": CORES, "ENABLE_HYPER_THREADING": True}
        compiled = core.compile_model(file, "CPU", hints | threads)
        requests = [compiled.create_infer_request().infer for _ in range(streams)]
        for batch in BATCHES:
            yield Setting(f"{kind}, {streams} at once, {batch} a batch", checkpoint, requests, batch)
