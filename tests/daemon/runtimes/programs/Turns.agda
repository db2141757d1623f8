-- Reverses a short list over and over, so that slow-reverse does a share of the work too.
module Turns where
open import Agda.Builtin.IO
open import Agda.Builtin.List
open import Agda.Builtin.Nat
open import Agda.Builtin.Strict
open import Agda.Builtin.Unit
open import Foo

postulate printNat : Nat → IO ⊤
{-# COMPILE GHC printNat = print #-}

turn : Nat → List Nat → List Nat
turn zero xs = xs
turn (suc n) xs = primForce (slow-reverse xs) (turn n)

main : IO ⊤
main = printNat (total (turn 2000000 (countdown 8)))
