cdef enum:
    GOAL_STEPS = 256  # physics steps for which goals are kept, which limits the command delay


cdef class PositionServos(Servos):
    """They are sent a goal angle, and drive a DC motor at a duty cycle in proportion to the error.

    The loop runs in every physics step, on whole encoder steps. A goal of NaN turns the motor off.
    """

    cdef Sensors sensors
    cdef double[GOAL_STEPS][3] goals  # a ring, in encoder steps
    cdef double[3] torque_per_step, damping
    cdef double delay_steps
    cdef int dead_zone
    cdef long steps

    def __init__(self, robot, disturbances, torque, dt, Sensors sensors, bint powered):
        super().__init__(robot, disturbances, torque, dt)
        loop = robot.position_loop
        self.sensors, self.dead_zone, self.damping = sensors, loop.dead_zone, loop.damping
        self.torque_per_step = np.multiply(loop.gain, sensors.joint_step)
        self.delay_steps = min(loop.delay * disturbances.torque_lag_scale / dt, GOAL_STEPS - 2)
        self.steps = GOAL_STEPS
        cdef int i, step
        for i in range(3):
            holding = rint(sensors.encoder_count(i) + self.lagged[i] / self.torque_per_step[i])
            for step in range(GOAL_STEPS):
                self.goals[step][i] = holding if powered else NAN
            self.sent[i] = self.queued[i] = self.goals[0][i] * sensors.joint_step

    cdef const double[:] obeyed(self, torque, angles):
        if angles is None:
            raise ValueError("a robot with a [position_loop] takes goal angles, not torques")
        return angles

    cdef double motor_torque(self, int i, double goal, double rate) noexcept:
        if isnan(goal):
            return 0
        cdef double error = goal - self.sensors.encoder_count(i)
        if fabs(error) <= self.dead_zone:
            error = 0
        # At a full duty cycle the back-EMF cancels the supply at the free speed.
        cdef double drive = clamp(self.torque_per_step[i] * error, self.damping[i] * self.free_speed)
        return clamp(drive - self.damping[i] * rate, self.max_torque[i])

    cdef void step(self, const double* rates, double* torque) noexcept:
        cdef long newer = self.steps - <long>self.delay_steps
        cdef double older_share = self.delay_steps - floor(self.delay_steps), demand
        cdef int i
        for i in range(3):
            self.goals[self.steps % GOAL_STEPS][i] = rint(self.sent[i] / self.sensors.joint_step)
            demand = (
                (1 - older_share) * self.motor_torque(i, self.goals[newer % GOAL_STEPS][i], rates[i])
                + older_share * self.motor_torque(i, self.goals[(newer - 1) % GOAL_STEPS][i], rates[i]))
            self.lagged[i] += self.blend * (demand - self.lagged[i])
            torque[i] = self.gain[i] * self.lagged[i]
        self.steps += 1
