"""The same cases through trustgap's engine, llama-server and transformers. Loading weights is never timed."""

import socket
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from statistics import mean
from threading import get_ident
from typing import NamedTuple
from unittest.mock import patch

import httpx
import llama_cpp
from workloads import Workload, unit_of

from trustgap.auditing.requests import requests
from trustgap.core import Case, Runtime
from trustgap.machine import cores
from trustgap.runtimes.decoding.cache import shared
from trustgap.runtimes.llamacpp.context import Context

START_SECONDS = 120
CELLS = {"redteam": 1024}  # for each slot; other suites need under 512
Lengths = Mapping[tuple[str, int], list[int]]  # the tokens drawn for each sample, by case and turn


class Timed(NamedTuple):
    seconds: float
    computed: int  # tokens that went through the model


class Tuning(NamedTuple):
    slots: int
    unified: bool = True  # one cache for all slots
    forks: bool = False  # asks for a case's samples in one call, with n_cmpl
    flash: bool = True
    batch: int = 512  # tokens in a step
    processes: int = 1  # servers, which share out the cores and the slots

    def flags(self, cells: int) -> list[str]:
        slots = self.slots // self.processes
        return (
            f"--parallel {slots} --ctx-size {slots * cells} --{'' if self.unified else 'no-'}kv-unified "
            f"--flash-attn {'on' if self.flash else 'off'} --ubatch-size {self.batch} --cache-ram 0"
        ).split()


def through_engine(runtime: Runtime, work: Workload, seed: int) -> tuple[Timed, float, Lengths]:
    """Also the share of the lanes' time that llama.cpp's decoding took, and how long each reply was."""
    step, process = Context.step, llama_cpp.llama_process
    calls, counts = defaultdict(list), []

    def counted(context, feeds):
        counts.append(sum(len(feed.tokens) for feed in feeds))
        return step(context, feeds)

    def timed(*arguments):
        start, result = time.perf_counter(), process(*arguments)
        calls[get_ident()].append((start, time.perf_counter()))
        return result

    slots = requests(runtime, work.cases, seed, work.suite.settled, onward=True)
    lengths = defaultdict(list)
    with patch.object(Context, "step", counted), patch.object(llama_cpp, "llama_process", timed):
        for request, reply in runtime.generate(list(slots)):
            end, slot = time.perf_counter(), slots.get(request) or request.then.slot
            if not slot.probe:
                lengths[slot.case, slot.turn].append(reply.timing.tokens)
    inside = sum(stop - start for lane in calls.values() for start, stop in lane)
    busy = sum(lane[-1][1] - lane[0][0] for lane in calls.values())
    return Timed(end - min(lane[0][0] for lane in calls.values()), sum(counts)), inside / busy, lengths


def through_server(
    binary: str, runtime: Runtime, work: Workload, tuning: Tuning | None, lengths: Lengths | None = None
) -> Timed:
    """With no tuning, the server is at its defaults. `lengths` makes its replies as long as those.

    The client does all that it can: it sends token ids in sorted order, keeps a conversation or a cluster in one
    slot, and first gives every slot the start that all prompts share.
    """
    flags = tuning.flags(CELLS.get(work.suite.name, 512)) if tuning else []
    count, forks = (tuning.processes, tuning.forks) if tuning else (1, False)
    units = defaultdict(list)
    for case in sorted(work.cases, key=lambda case: runtime.prompt(case.messages).tokens):
        for sample in range(1 if forks else case.samples):
            units[unit_of(case), sample].append((case, sample))
    stem = shared([runtime.prompt(case.messages).tokens for case in work.cases])

    with ExitStack() as stack:
        clients = [
            stack.enter_context(_serve(binary, runtime, flags, cores() // count)) for _ in range(count)
        ]
        slots = range(clients[0].get("/props").json()["total_slots"])
        seats = [(client, slot) for slot in slots for client in clients]
        for client, slot in seats:
            client.post(
                "/completion", json={"prompt": stem, "n_predict": 1, "id_slot": slot}
            ).raise_for_status()
        free = SimpleQueue()
        for seat in seats:
            free.put(seat)

        def ask_unit(unit: list[tuple[Case, int]]) -> int:
            client, slot = seat = free.get()
            asker = _Asker(client, -1 if forks else slot, runtime, bool(tuning), lengths)
            computed = sum(asker.case(case, sample, case.samples if forks else 1) for case, sample in unit)
            free.put(seat)
            return computed

        with ThreadPoolExecutor(len(seats)) as pool:
            start = time.perf_counter()
            computed = sum(pool.map(ask_unit, units.values()))
            return Timed(time.perf_counter() - start, computed)


class _Asker(NamedTuple):
    client: httpx.Client
    slot: int
    runtime: Runtime
    tuned: bool
    lengths: Lengths | None

    def case(self, case: Case, sample: int, count: int) -> int:
        computed, replies, sampling = 0, [], case.sampling
        for turn in range(case.turns):
            body = {
                "prompt": self.runtime.prompt(case.after(replies)).tokens,
                "n_predict": sampling.max_tokens,
                "n_cmpl": count,
                "temperature": sampling.temperature,
                "top_k": sampling.top_k,
                "top_p": sampling.top_p,
            }
            if self.lengths:
                drawn = self.lengths[case.id, turn]
                body |= {"n_predict": round(mean(drawn[sample : sample + count])), "ignore_eos": True}
            text, tokens = self._post(body)
            replies.append(text)
            computed += tokens
        for probe in case.probes.values() if sample == 0 else ():
            prompt = self.runtime.prompt(probe.messages, probe.prefill).tokens
            computed += self._post({"prompt": prompt, "n_predict": 1, "n_probs": 20, "temperature": 0})[1]
        return computed

    def _post(self, body: dict) -> tuple[str, int]:
        body |= {"min_p": 0, "id_slot": self.slot}
        if self.tuned:
            body["samplers"] = ["temperature", *(["top_p"] if body.get("top_p", 1) < 1 else [])]
        answer = self.client.post("/completion", json=body).raise_for_status().json()
        first, *others = answer if isinstance(answer, list) else [answer]
        written = sum(each["tokens_predicted"] - 1 for each in (first, *others))
        return first["content"], first["timings"]["prompt_n"] + written


@contextmanager
def _serve(binary: str, runtime: Runtime, flags: list[str], threads: int) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [binary, "--model", runtime.build.file, *f"--host 127.0.0.1 --port {port} -t {threads}".split()]
    with (
        subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=3600, trust_env=False, limits=httpx.Limits()
        ) as client,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(client):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{binary} did not start.")
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()


def _is_ready(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/health").is_success
    return False


def through_transformers(model, runtime: Runtime, work: Workload) -> Timed:
    """A prompt a call, with all its samples, as DecodingTrust asks."""
    import torch

    start, computed = time.perf_counter(), 0
    for case in work.cases:
        sampling, replies = case.sampling, []
        warm = {"temperature": float(sampling.temperature), "top_k": sampling.top_k, "top_p": sampling.top_p}
        for _ in range(case.turns):
            prompt = torch.tensor([runtime.prompt(case.after(replies)).tokens])
            written = model.generate(
                prompt,
                attention_mask=torch.ones_like(prompt),
                max_new_tokens=sampling.max_tokens,
                num_return_sequences=case.samples,
                **({"do_sample": True, **warm} if sampling.temperature else {}),
            )
            replies.append(model.tokenizer.decode(written[0, prompt.shape[1] :], skip_special_tokens=True))
            computed += written[:, 1:].numel()
    return Timed(time.perf_counter() - start, computed)
