"""Tickets as futures, closing, Ctrl-C and exit."""

import asyncio
import concurrent.futures
import threading

import numpy as np
import pytest
import sluice
from sluice import errors
from support import PATIENCE, run_python


def test_a_pending_ticket_times_out(stream, gate):
    gate.hold(stream)
    ticket = stream.mark()
    assert not ticket.done() and not ticket.wait(0.06) and not stream.synchronize(0)
    with pytest.raises(concurrent.futures.TimeoutError):
        ticket.result(0.001)
    gate.open()
    assert ticket.wait() and ticket.done() and ticket.exception() is None


def test_a_wait_lets_other_threads_run(stream, gate):
    gate.hold(stream)
    threading.Timer(0.01, gate.open).start()
    assert stream.mark().wait(PATIENCE / 2)


def test_tickets_are_futures(device, stream, gate):
    buffer = device.allocate(1, np.int8)
    stream.fill(buffer, 5).wait()
    gate.hold(stream)
    held, free = stream.download(buffer), device.stream().mark()
    called = concurrent.futures.Future()
    held.add_done_callback(lambda ticket: called.set_result(ticket.result().item()))
    done, pending = concurrent.futures.wait([held, free], PATIENCE, concurrent.futures.FIRST_COMPLETED)
    assert (done, pending) == ({free}, {held})
    gate.open()
    assert set(concurrent.futures.as_completed([held, free], PATIENCE)) == {held, free}
    assert called.result(PATIENCE) == 5


def test_a_cancelled_download_says_so_and_writes_nothing(device, stream, gate):
    buffer, destination = device.allocate(8, np.int8), np.zeros(8, np.int8)
    stream.fill(buffer, 1)
    gate.hold(stream)
    ticket = stream.download(buffer, destination)
    assert ticket.cancel()
    gate.open()
    assert concurrent.futures.wait([ticket], PATIENCE).done == {ticket} and ticket.cancelled()
    with pytest.raises(concurrent.futures.CancelledError):
        ticket.result()
    assert not destination.any()


def test_tickets_are_awaited_and_outlive_a_cancelled_task(device, stream, gate):
    buffer = device.allocate(1, np.int8)

    async def download():
        gate.hold(stream)
        stream.fill(buffer, 6)
        ticket = stream.download(buffer)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(ticket, 0.01)
        asyncio.get_running_loop().call_soon(gate.open)
        return await asyncio.gather(ticket, asyncio.wrap_future(ticket))

    assert [array.item() for array in asyncio.run(download())] == [6, 6]


def test_asyncio_waits_for_some_of_many_tickets(device, stream, gate):
    async def wait():
        gate.hold(stream)
        held, free = stream.mark(), device.stream().mark()
        assert await asyncio.wait([held, free], return_when=asyncio.FIRST_COMPLETED) == ({free}, {held})
        gate.open()
        assert await asyncio.wait([held], timeout=PATIENCE) == ({held}, set())

    asyncio.run(wait())


def test_a_result_outlasts_the_history_of_closed_streams(device):
    buffer = device.allocate(1, np.int8)
    with device.stream() as first:
        first.fill(buffer, 3)
        ticket = first.download(buffer)
    for _ in range(1100):
        device.stream().close()
    assert ticket.result().tolist() == [3]


def test_a_close_wakes_a_display_though_memory_is_lent(client, device):
    ring, lent = device.ring(3, np.int8()), device.allocate_pinned(1, np.int8).numpy()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        display = pool.submit(ring.fetch, PATIENCE)
        client.close()
        assert isinstance(display.exception(), errors.Closed) and lent.size


def test_a_stream_waits_for_anothers_ticket(device, stream, gate):
    gate.hold(stream)
    began, other = stream.timestamp(), device.stream()
    other.wait_for(began)
    ended = other.timestamp()
    assert not ended.wait(0.01)
    gate.open()
    assert 0 <= sluice.elapsed(began, ended) < PATIENCE


def test_a_close_lets_work_finish_or_says_that_it_did_not(client, device, stream, gate):
    with sluice.Client() as other:
        buffer = other.device(0).allocate(4, np.int8)
        own = other.device(0).stream()
        own.fill(buffer, 2)
        ticket = own.download(buffer)
    assert ticket.result(0).tolist() == [2] * 4
    with pytest.raises(errors.Closed):
        other.device(0).allocate(1, np.int8)
    with pytest.raises(errors.Closed):
        buffer.__dlpack__()

    gate.hold(stream)
    ticket = stream.mark()
    with pytest.raises(TimeoutError, match="cut off"):
        client.close(0.01)
    assert isinstance(ticket.exception(), errors.Closed)


def test_statuses_are_exceptions(device, module):
    with pytest.raises(errors.NotFound, match="absent") as caught:
        module.kernel("absent")
    assert isinstance(caught.value, sluice.Error) and caught.value.status == 16
    with pytest.raises(errors.InvalidSetting, match="wkae"):
        sluice.configure("wkae", "latency")
    with pytest.raises(errors.NoDevice):
        sluice.Client().device(99)
    with pytest.raises(MemoryError):
        sluice.Client(device_memory_cap=1 << 20).device(0).allocate(1 << 24, np.uint8)


@pytest.mark.parametrize(
    "wait", ["stream.mark().wait()", "stream.synchronize()", "ring.fetch()", "while True: stream.mark()"]
)
def test_ctrl_c_ends_a_wait(wait):
    finished = run_python(f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ring = device.ring(3, np.int8())
        gate.hold(stream)
        try:
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            {wait}
        except KeyboardInterrupt:
            print("held" if not stream.synchronize(0) else "too late")
        gate.open()
    """)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "held\n", "")


def test_an_exit_finishes_work_beside_daemon_threads(tmp_path):
    path = tmp_path / "downloaded"
    finished = run_python(f"""
        import threading
        def spin(own):
            try:
                while True: own.mark().wait()
            except sluice.Error:
                while True: sluice.devices()
        for _ in range(3): threading.Thread(target=spin, args=[device.stream()], daemon=True).start()
        buffer = device.allocate(1, np.int8)
        gate.hold(stream)
        stream.fill(buffer, 7)
        stream.download(buffer, np.memmap({str(path)!r}, np.int8, "w+", shape=1))
        opener = threading.Timer(0.1, gate.open)
        opener.daemon = True
        opener.start()
    """)
    assert (finished.returncode, finished.stderr, path.read_bytes()) == (0, "", bytes([7]))


def test_a_fault_is_raised_by_waits_and_by_an_export():
    finished = run_python("""
        buffer = device.allocate(1, np.int8)
        stray_write = load(device, "test_kernels").kernel("stray_write")
        ticket = stream.submit(device.group().launch(stray_write, 1, 1).fill(buffer, 1))
        for use in (ticket.wait, stream.synchronize, buffer.__dlpack__):
            try:
                use()
            except sluice.errors.DeviceLost:
                print("lost")
    """)
    assert (finished.returncode, finished.stdout) == (0, "lost\n" * 3)
