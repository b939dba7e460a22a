; A summary leaves out complaints, unknown calls and lazy set-up that a call can avoid, at any depth.
; Output that may be what the function is there for still makes it opaque.
; RUN: %has-facts
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@table = internal global ptr null

declare void @die() noreturn
declare ptr @malloc(i64)
declare i32 @putchar(i32)

define internal void @check(i32 %value) {
entry:
  %bad = icmp slt i32 %value, 0
  br i1 %bad, label %fail, label %done
fail:
  call void @die()
  unreachable
done:
  ret void
}

define void @checked_store(ptr %to, i32 %value) {
  call void @check(i32 %value)
  store i32 %value, ptr %to
  ret void
}

define void @lazy(i32 %value) {
entry:
  %known = load ptr, ptr @table
  %missing = icmp eq ptr %known, null
  br i1 %missing, label %set_up, label %ready
set_up:
  %new = call ptr @malloc(i64 64)
  store ptr %new, ptr @table
  br label %ready
ready:
  call void @check(i32 %value)
  ret void
}

define void @sometimes_prints(i32 %value) {
entry:
  call void @check(i32 %value)
  %shown = icmp ne i32 %value, 0
  br i1 %shown, label %show, label %done
show:
  %result = call i32 @putchar(i32 %value)
  br label %done
done:
  ret void
}
