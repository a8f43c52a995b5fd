# The columns of the recorded true state: the base and the encoders, their rates, and the tip.
cdef enum:
    POSITION = 0
    ATTITUDE = 3
    JOINTS = 7
    VELOCITY = 10
    BODY_RATES = 13
    JOINT_RATES = 16
    TIP = 19
    COLUMNS = 22
    HISTORY_STEPS = 256  # physics steps that are kept, which limits how long a delay can be


cdef class Sensors:
    """Records the true state, and gives delayed, noisy and quantised readings of it."""

    cdef double[HISTORY_STEPS][COLUMNS] history
    cdef long recorded
    cdef double[COLUMNS] pose
    cdef double[3] position_noise, attitude_noise, velocity_bias, filtered_rates, encoder_offsets
    cdef int encoders  # the place of their first angle in qpos
    cdef double position_sigma, attitude_sigma, velocity_sigma, rate_sigma, joint_rate_sigma
    cdef double joint_step, dt, delay, stamp_error, rate_delay, joint_rate_delay, joint_rate_blend
    cdef double pose_period, noise_decay, pose_time
    cdef long pose_index
    cdef Noise noise

    def __init__(self, robot, disturbances, dt, random):
        sensors = robot.sensors
        self.position_sigma, self.attitude_sigma = sensors.position, sensors.attitude
        self.velocity_sigma, self.rate_sigma = sensors.velocity, sensors.body_rate
        self.joint_rate_sigma, self.joint_step = sensors.joint_rate, 2 * M_PI / sensors.joint_steps
        self.dt = dt
        self.encoder_offsets = robot.arm.encoder_offsets
        self.encoders = JOINTS + 3 * bool(robot.arm.stiffness)
        self.delay = disturbances.pose_delay
        self.stamp_error = disturbances.stamp_error
        self.rate_delay = disturbances.body_rate_delay
        self.joint_rate_delay = disturbances.joint_rate_delay
        lag = disturbances.joint_rate_lag
        self.joint_rate_blend = 1 - exp(-dt / lag) if lag else 1
        self.velocity_bias = disturbances.velocity_bias
        self.pose_period = max(disturbances.pose_period, robot.period)
        noise_time = disturbances.noise_time
        self.noise_decay = exp(-self.pose_period / noise_time) if noise_time else 0
        self.noise = Noise(random)
        self.pose_index = -1

    cdef void record(self, const double* qpos, const double* qvel) noexcept:
        cdef double* row = self.history[self.recorded % HISTORY_STEPS]
        cdef int i
        for i in range(JOINTS):
            row[i] = qpos[i]
        for i in range(JOINT_RATES - VELOCITY):
            row[VELOCITY + i] = qvel[i]
        for i in range(3):
            row[JOINTS + i] = qpos[self.encoders + i] + self.encoder_offsets[i]
            self.filtered_rates[i] += self.joint_rate_blend * (
                qvel[self.encoders - 1 + i] - self.filtered_rates[i])
            row[JOINT_RATES + i] = self.filtered_rates[i]
        self.recorded += 1

    cdef void record_tip(self, const double* tip) noexcept:
        """Adds the tip to the newest record."""
        cdef int i
        for i in range(3):
            self.history[(self.recorded - 1) % HISTORY_STEPS][TIP + i] = tip[i]

    cdef double[::1] past_values(self, int first, int count, double age):
        cdef double[::1] values = np.empty(count)
        cdef int i
        for i in range(count):
            values[i] = self.past_value(first + i, age)
        return values

    cdef double past_value(self, int column, double age) noexcept:
        """Returns a column's true value `age` s ago. Before the start, the robot was at rest."""
        cdef double steps_back = fmax(
            0, fmin(age / self.dt, min(self.recorded - 1, HISTORY_STEPS - 2)))
        cdef long newer = self.recorded - 1 - <long>steps_back
        cdef double fraction = steps_back - floor(steps_back)
        return ((1 - fraction) * self.history[newer % HISTORY_STEPS][column]
                + fraction * self.history[max(newer - 1, 0) % HISTORY_STEPS][column])

    cdef double encoder_count(self, int joint) noexcept:
        return rint(self.past_value(JOINTS + joint, 0) / self.joint_step)

    cdef void sample_pose(self, double age):
        cdef int i
        for i in range(4):
            self.pose[ATTITUDE + i] = self.past_value(ATTITUDE + i, age)
        for i in range(3):
            self.position_noise[i] = self.noise.gauss_markov(
                self.position_noise[i], self.noise_decay, self.position_sigma)
            self.attitude_noise[i] = self.noise.gauss_markov(
                self.attitude_noise[i], self.noise_decay, self.attitude_sigma)
            self.pose[POSITION + i] = self.past_value(POSITION + i, age) + self.position_noise[i]
            self.pose[VELOCITY + i] = (self.past_value(VELOCITY + i, age) + self.velocity_bias[i]
                                       + self.velocity_sigma * self.noise.draw())
            self.pose[BODY_RATES + i] = (self.past_value(BODY_RATES + i, age + self.rate_delay)
                                         + self.rate_sigma * self.noise.draw())
        rotate_slightly(&self.pose[ATTITUDE], self.attitude_noise)

    cdef tuple read(self, double time, bint fresh):
        cdef long due = <long>floor(time / self.pose_period + 1e-9)
        cdef int i
        if fresh or due != self.pose_index:
            self.pose_index = due
            self.pose_time = (time if fresh else due * self.pose_period) - self.delay
            self.sample_pose(time - self.pose_time + self.stamp_error)
        values = np.empty(TIP)
        cdef double[::1] out = values
        for i in range(TIP):
            out[i] = self.pose[i]
        for i in range(3):
            out[JOINTS + i] = self.joint_step * self.encoder_count(i)
            out[JOINT_RATES + i] = (self.past_value(JOINT_RATES + i, self.joint_rate_delay)
                                    + self.joint_rate_sigma * self.noise.draw())
        return (values[JOINTS:VELOCITY], values[JOINT_RATES:], self.pose_time, values[:ATTITUDE],
                values[ATTITUDE:JOINTS], values[VELOCITY:BODY_RATES], values[BODY_RATES:JOINT_RATES])
