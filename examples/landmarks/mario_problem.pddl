(define (problem leave)
  (:domain mario)
  (:init (upstairs))
  (:goal (door-open)))
