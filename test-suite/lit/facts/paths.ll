; A summary follows pointers in memory from its arguments, through callees. It keeps members apart,
; leaves out reads of what the call has written, and takes a call's constants into account.
; RUN: %has-facts
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define internal float @first_tap(ptr %plan) {
  %at = getelementptr inbounds i8, ptr %plan, i64 8
  %taps = load ptr, ptr %at
  %tap = load float, ptr %taps
  ret float %tap
}

define float @through_context(ptr %context) {
  %at = getelementptr inbounds i8, ptr %context, i64 16
  %plan = load ptr, ptr %at
  %tap = call float @first_tap(ptr %plan)
  %level = getelementptr inbounds i8, ptr %context, i64 64
  store float %tap, ptr %level
  ret float %tap
}

define internal i32 @fill_then_read(ptr %row, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %row, i64 %i
  store i32 1, ptr %at
  %next = add nuw nsw i64 %i, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  %first = load i32, ptr %row
  ret i32 %first
}

define i32 @fill_eight(ptr %row) {
  %first = call i32 @fill_then_read(ptr %row, i64 8)
  ret i32 %first
}
