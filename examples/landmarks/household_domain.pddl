; What this model does not know: each door takes one particular key.
(define (domain household)
  (:requirements :strips :typing)
  (:types door)
  (:predicates (reachable ?d - door) (behind ?next ?d - door) (last ?d - door)
               (key-for ?d - door) (unlocked ?d - door) (charged) (in-final-room) (at-goal))
  (:action take-key
    :parameters (?d - door)
    :precondition (reachable ?d)
    :effect (key-for ?d))
  (:action unlock
    :parameters (?d - door)
    :precondition (key-for ?d)
    :effect (and (unlocked ?d) (not (key-for ?d))))
  (:action take-next-key
    :parameters (?d ?next - door)
    :precondition (and (unlocked ?d) (behind ?next ?d))
    :effect (key-for ?next))
  (:action charge
    :parameters (?d - door)
    :precondition (and (last ?d) (unlocked ?d))
    :effect (charged))
  (:action enter-final-room
    :precondition (charged)
    :effect (in-final-room))
  (:action finish
    :precondition (in-final-room)
    :effect (at-goal)))
