; An address escapes through an unknown call or an integer, with all that it holds. What comes back
; from either may be any escaped object.
; RUN: %has-facts
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

declare ptr @elsewhere(ptr)
declare ptr @__errno_location()

define i32 @main() {
  %given = alloca ptr
  %held = alloca i32
  %numbered = alloca i32
  %kept = alloca i32
  store ptr %held, ptr %given
  %returned = call ptr @elsewhere(ptr %given)
  %reloaded = load ptr, ptr %given
  %number = ptrtoint ptr %numbered to i64
  %rebuilt = inttoptr i64 %number to ptr
  %error = call ptr @__errno_location()
  ret i32 0
}
