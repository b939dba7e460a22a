; A summary gives bytes of arguments and globals, through callees, loops and recursion. A function's
; own variables are left out, and one unknown call makes it opaque.
; RUN: %has-facts
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@count = internal global i32 0
@constants = internal constant [2 x i32] [i32 1, i32 2]

declare double @log(double)
declare i32 @rand()
declare void @elsewhere()

define dso_local void @clear(ptr %row) {
entry:
  br label %loop
loop:
  %k = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %row, i64 %k
  store i32 0, ptr %at
  %next = add nuw nsw i64 %k, 1
  %more = icmp ult i64 %next, 8
  br i1 %more, label %loop, label %done
done:
  ret void
}

define dso_local void @clear_second_row(ptr %rows) {
  %own = alloca [8 x i32]
  call void @clear(ptr %own)
  %second = getelementptr inbounds i8, ptr %rows, i64 32
  call void @clear(ptr %second)
  %constant = load i32, ptr @constants
  store i32 %constant, ptr @count
  ret void
}

define dso_local i32 @sum(ptr %words, i32 %left) {
entry:
  %is_done = icmp eq i32 %left, 0
  br i1 %is_done, label %done, label %more
more:
  %word = load i32, ptr %words
  %rest = getelementptr inbounds i32, ptr %words, i64 1
  %fewer = sub i32 %left, 1
  %others = call i32 @sum(ptr %rest, i32 %fewer)
  %all = add i32 %word, %others
  ret i32 %all
done:
  ret i32 0
}

define dso_local double @noise() {
  %drawn = call i32 @rand()
  %real = sitofp i32 %drawn to double
  %logarithm = call double @log(double %real)
  ret double %logarithm
}

define dso_local void @leaves(ptr %row) {
  call void @clear(ptr %row)
  call void @elsewhere()
  ret void
}
