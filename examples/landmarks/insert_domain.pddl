; What this model does not know: where the peg is held decides whether it can go in.
(define (domain insert)
  (:requirements :strips :typing)
  (:types part socket)
  (:predicates (on-table ?p - part) (holding ?p - part) (in ?p - part ?s - socket))
  (:action hold
    :parameters (?p - part)
    :precondition (on-table ?p)
    :effect (and (holding ?p) (not (on-table ?p))))
  (:action put
    :parameters (?p - part ?s - socket)
    :precondition (holding ?p)
    :effect (in ?p ?s)))
