; What this model does not know: the door needs a second key, and the ladder bears one climb.
(define (domain mario)
  (:requirements :strips)
  (:predicates (upstairs) (downstairs) (has-key) (back-upstairs) (door-open))
  (:action go-down
    :precondition (upstairs)
    :effect (and (downstairs) (not (upstairs))))
  (:action take-key
    :precondition (downstairs)
    :effect (has-key))
  (:action go-up
    :precondition (and (downstairs) (has-key))
    :effect (and (back-upstairs) (not (downstairs))))
  (:action open-door
    :precondition (and (back-upstairs) (has-key))
    :effect (door-open)))
