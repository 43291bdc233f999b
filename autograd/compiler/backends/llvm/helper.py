"""Sharing work with a second thread, through a mailbox at the end of the memory.

The main thread posts one of two jobs and does the other. If the helper has not taken the posted job by then, the main
thread takes it back. So a helper that is absent, or starved by other processes, costs nothing; and since the jobs are
the same whoever runs them, so are the bits of the result.
"""

from collections.abc import Callable, Sequence

from autograd.compiler.backends.llvm.builder import Register, integer
from autograd.compiler.backends.llvm.kernel import MEMORY, Kernel

STATE, FUNCTION, ARGUMENTS, MAILBOX_SIZE = 0, 1, 2, 16  # places in the mailbox
IDLE, POSTED, TAKEN, CLOSED = range(4)

PARAMETERS = ("double*", "i32*", "double*", "i64*", "i64", "i64", "double*")  # of every job: those of `run`
_JOB = f"void ({', '.join(PARAMETERS)})*"
_PATIENCE = 1 << 24  # looks at an empty mailbox, some milliseconds, before the helper leaves


def side_by_side(kernel: Kernel, job: str, arguments: Sequence[Register], own_job: Callable[[], None]) -> None:
    """Offer the function `job` to the helper, and write `own_job` for this thread to do meanwhile."""
    b = kernel.b
    mailbox = b.cast("bitcast", b.offset(MEMORY, kernel.layout.mailbox), "i64*")
    for place, x in enumerate([Register(_JOB, f"@{job}"), *arguments], FUNCTION):
        b.store(b.cast("ptrtoint", x, "i64"), b.offset(mailbox, place))
    b.here("void", f"store atomic {integer(POSTED)}, {mailbox} release, align 8")
    own_job()
    b.here("void", f"call void @join({mailbox})")


_LOADS = "\n".join(
    f"%at{i} = getelementptr i64, i64* %mailbox, i64 {FUNCTION + i}\n"
    f"%typed{i} = bitcast i64* %at{i} to {kind}*\n%x{i} = load {kind}, {kind}* %typed{i}"
    for i, kind in enumerate([_JOB, *PARAMETERS])
)

FUNCTIONS = f"""
define internal void @try_job(i64* %mailbox) nounwind {{
entry:
%swap = cmpxchg i64* %mailbox, i64 {POSTED}, i64 {TAKEN} acquire monotonic
%is_mine = extractvalue {{i64, i1}} %swap, 1
br i1 %is_mine, label %work, label %end
work:
{_LOADS}
call void %x0({", ".join(f"{kind} %x{i}" for i, kind in enumerate(PARAMETERS, 1))})
store atomic i64 {IDLE}, i64* %mailbox release, align 8
br label %end
end:
ret void
}}

define internal void @join(i64* %mailbox) nounwind {{
entry:
call void @try_job(i64* %mailbox)
br label %wait
wait:
%state = load atomic i64, i64* %mailbox acquire, align 8
%is_busy = icmp eq i64 %state, {TAKEN}
br i1 %is_busy, label %wait, label %end
end:
ret void
}}

define void @assist(i64* %mailbox) nounwind {{
entry:
br label %look
look:
%looks = phi i64 [0, %entry], [0, %work], [%more, %wait]
%state = load atomic i64, i64* %mailbox monotonic, align 8
switch i64 %state, label %wait [i64 {POSTED}, label %work i64 {CLOSED}, label %end]
work:
call void @try_job(i64* %mailbox)
br label %look
wait:
%more = add i64 %looks, 1
%is_patient = icmp ult i64 %more, {_PATIENCE}
br i1 %is_patient, label %look, label %end
end:
ret void
}}
"""
