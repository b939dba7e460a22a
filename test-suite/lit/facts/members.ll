; Pointers in the members of a structure stay apart, and a method leads to its own function.
; RUN: %has-facts
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@table = internal global [16 x i32] zeroinitializer

declare noalias ptr @malloc(i64)

define internal void @step(ptr %context) {
  %member = getelementptr inbounds i8, ptr %context, i64 8
  %output = load ptr, ptr %member
  %input = load ptr, ptr %context
  %word = load i32, ptr %input
  store i32 %word, ptr %output
  ret void
}

define internal void @unused() {
  ret void
}

define i32 @main() {
  %state = call ptr @malloc(i64 32)
  %buffer = call ptr @malloc(i64 64)
  store ptr getelementptr inbounds (i8, ptr @table, i64 12), ptr %state
  %second = getelementptr inbounds i8, ptr %state, i64 8
  store ptr %buffer, ptr %second
  %third = getelementptr inbounds i8, ptr %state, i64 16
  store ptr @step, ptr %third
  %fourth = getelementptr inbounds i8, ptr %state, i64 24
  store ptr @unused, ptr %fourth
  %method = load ptr, ptr %third
  call void %method(ptr %state)
  ret i32 0
}
