models:
  - name: orders
    description: The latest state of each order.
    columns:
      - name: id
        description: The order's number.
        data_tests: [unique, not_null]
