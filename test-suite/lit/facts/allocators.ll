; A function with the attributes of an allocator makes a new object at each call. It may keep the
; address, so the object has escaped.
; RUN: %has-facts
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

declare noalias ptr @allocate(i64)
declare ptr @find(i64)

define i32 @main() {
  %first = call ptr @allocate(i64 64)
  %second = call ptr @allocate(i64 64)
  %found = call ptr @find(i64 64)
  %inside = getelementptr inbounds i8, ptr %second, i64 8
  %loaded = load ptr, ptr %first
  ret i32 0
}
